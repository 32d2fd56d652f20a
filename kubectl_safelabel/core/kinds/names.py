"""What an object may be called."""

from kubectl_safelabel.core.kinds.known_kinds import Kind
from kubectl_safelabel.core.labels.syntax import syntax_error
from kubectl_safelabel.core.text import quoted


def unusable_name_problem(name: str) -> str | None:
    """Why no object of any kind has this name. In a URL, it would ask for something else."""
    if not name:
        return "a name cannot be empty"
    if name in (".", "..") or "/" in name or "%" in name:
        return f'{quoted(name)} cannot be a name: no name is "." or "..", or holds "/" or "%"'
    return None


def name_problem(kind: Kind, name: str) -> str | None:
    problem = kind.names and syntax_error(name, kind.names)
    return f"{kind.name} name {quoted(name)} {problem}" if problem else unusable_name_problem(name)
