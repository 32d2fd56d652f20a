"""Validation of object names."""

from kubectl_safelabel.core.kinds.known_kinds import Kind
from kubectl_safelabel.core.labels.syntax import syntax_error
from kubectl_safelabel.core.text import quoted


def unusable_name_problem(name: str) -> str | None:
    """Return the reason that no object of any kind can have this name, or None.

    In a URL, such a name would address something other than the object.
    """
    if not name:
        return "a name cannot be empty"
    if name in (".", "..") or "/" in name or "%" in name:
        return f'{quoted(name)} cannot be a name: no name is "." or "..", or holds "/" or "%"'
    return None


def name_problem(kind: Kind, name: str) -> str | None:
    """Return the reason that an object of this kind cannot have this name, or None."""
    problem = kind.names and syntax_error(name, kind.names)
    return f"{kind.name} name {quoted(name)} {problem}" if problem else unusable_name_problem(name)
