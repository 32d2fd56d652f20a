"""Why an edit may not be made to an object as it is."""

from typing import NamedTuple

from kubectl_safelabel.core.kinds.table import TEMPLATE_LABELS, kind_of
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.objects import Json, Ref, dig
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.core.selection.selectors import selector_at
from kubectl_safelabel.core.text import shown

CHANGED_SINCE = "has been changed since"


class Policy(NamedTuple):
    overwrite: bool = False
    resource_version: str | None = None


def objection(ref: Ref, body: Json, edit: Edit, now: str | None, policy: Policy) -> Problem | None:
    if edit.problem or edit.value == now:
        return edit.problem
    if problem := _breaks_own_selector(ref, body, edit):
        return problem
    if policy.overwrite:
        return None
    if edit.expected and now != edit.expected.value:
        since = f"from {shown(edit.expected.value)} to {shown(now)}"
        return Problem(f"{CHANGED_SINCE}, {since}; add --overwrite to go ahead anyway")
    if not edit.expected and now is not None and edit.value is not None:
        return Problem(f"already has the value {shown(now)}; add --overwrite to replace it")
    return None


def _breaks_own_selector(ref: Ref, body: Json, edit: Edit) -> Problem | None:
    """An object's selector must go on matching its own template."""
    kind = kind_of(ref) if edit.field == TEMPLATE_LABELS else None
    if not (kind and kind.selector):
        return None
    selector = selector_at(kind.selector, dig(body, kind.selector.path))
    after = edited({}, {edit.key: edit.value})
    if all(r.matches(after) for term in selector.terms for r in term if r.key == edit.key):
        return None
    return Problem(f"the {ref.kind}'s own selector ({kind.selector.path}) would no longer match its template")
