"""The `kubectl safelabel` plugin. The command is the public interface, and these modules are internal."""

__version__ = "0.4.0"
