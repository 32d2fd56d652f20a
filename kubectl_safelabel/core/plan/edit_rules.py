"""The options that decide which edits are allowed."""

from typing import NamedTuple


class EditRules(NamedTuple):
    """What the command line says about which edits may be made, and how to suggest another."""

    overwrite: bool = False
    resource_version: str | None = None
    # False for files, where all edits take effect together and no selector is immutable.
    on_cluster: bool = True
    # The start of a suggested command, with the flags for the same cluster.
    command: str = "kubectl safelabel"
    # The command that recreates the workloads whose immutable fields this run would change, if one is known.
    recreate_command: str | None = None
    # Whether --partial goes on only where kubectl would: not within an object, nor past a bad type or path.
    is_partial_like_kubectl: bool = False
