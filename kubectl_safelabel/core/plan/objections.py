"""Why an edit may not be made to an object as it is."""

from typing import NamedTuple

from kubectl_safelabel.core.kinds.table import TEMPLATE_LABELS
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.core.selection.selections import own_reader, own_selector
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
    reader = own_reader(ref.type) if edit.field == TEMPLATE_LABELS else None
    if not reader:
        return None
    selector = own_selector(body)
    after = edited({}, {edit.key: edit.value})
    if all(r.matches(after) for r in selector.requirements if r.key == edit.key):
        return None
    return Problem(f"the {ref.kind}'s own selector ({reader.path}) would no longer match its template")
