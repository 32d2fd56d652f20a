"""Changes to or from a variable such as `${APP}`, whose value is not known until it is deployed."""

from collections.abc import Iterator

from kubectl_safelabel.checks.check_findings import has_placeholder
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.selection.comparing import diff_of


def key_with_changed_variable(old: Json, new: Json) -> str | None:
    """Return a label key whose value changes to or from a variable, and so may in fact stay the same."""
    if not any(map(has_placeholder, _differing_strings(old, new))):  # This is quicker than a diff.
        return None
    modified = (row for row in diff_of(old, new).rows if row.before and row.requested)
    return next((row.key for row in modified if has_placeholder(f"{row.before} {row.requested}")), None)


def _differing_strings(old: object, new: object) -> Iterator[str]:
    """Yield every string in the parts of two values that differ."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differing_strings(old.get(key), new.get(key))
    else:
        yield from _strings([old, new])


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
