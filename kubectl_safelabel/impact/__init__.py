"""What starts or stops selecting an object when its labels change. Pure."""
