"""What kustomize reads, which label keys its configuration names, and what it builds."""
