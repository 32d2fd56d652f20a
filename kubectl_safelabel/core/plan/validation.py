"""The checks that decide whether an edit may be made to an object in its current state."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from kubectl_safelabel.core.kinds.recognition import KUSTOMIZE
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, keys_at
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.text import quoted, quoted_or_absent

if TYPE_CHECKING:  # An edit to an object's own labels does without the tables of selectors.
    from kubectl_safelabel.core.plan.selector_validation import SelectorValidator


class EditValidator:
    """The checks on the edits to one object. `preview` returns the object with all its edits made."""

    def __init__(self, ref: Ref, body: Json, rules: EditRules, preview: Callable[[], Json]) -> None:
        self._ref, self._body, self._rules, self._preview = ref, body, rules, preview

    def problem(self, edit: Edit, row: Row) -> Problem | None:
        """Return the reason that this edit may not be made, or None."""
        if edit.problem or not row.pending:
            return edit.problem
        is_plain = edit.field == OWN_LABELS or self._ref.group == KUSTOMIZE
        in_selector = None if is_plain else self._selectors.problem(edit)
        return in_selector or self._needs_overwrite(edit, row)

    def _needs_overwrite(self, edit: Edit, row: Row) -> Problem | None:
        """Return a problem if, without --overwrite, the edit replaces a value or finds an unexpected one."""
        if self._rules.overwrite:
            return None
        if not edit.expected:
            is_taken = row.before is not None and row.requested is not None and edit.source != edit.key
            return (
                Problem(
                    f"already has the value {quoted_or_absent(row.before)}; add --overwrite to replace it"
                )
                if is_taken
                else None
            )
        what, then, now = "", edit.expected.value, row.before
        if then == now and edit.source:
            what, then, now = (
                f"its source {quoted(edit.source)} ",
                edit.value,
                keys_at(self._body, edit.field).get(edit.source),
            )
        if then == now:
            return None
        return Problem(
            f"{what}has been changed since, from {quoted_or_absent(then)} to {quoted_or_absent(now)};"
            " add --overwrite to go ahead anyway"
        )

    @functools.cached_property
    def _selectors(self) -> "SelectorValidator":
        from kubectl_safelabel.core.plan.selector_validation import SelectorValidator

        return SelectorValidator(self._ref, self._body, self._rules, self._preview)
