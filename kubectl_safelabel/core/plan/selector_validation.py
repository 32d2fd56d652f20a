"""The checks on an edit to a selector, or to the template that a selector must match."""

import functools
from collections.abc import Callable

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import is_selector_field, propagation_at
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.objects import Json, Ref, dig, keys_at, labels_at
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.selection.immutable import can_be_recreated, is_immutable
from kubectl_safelabel.core.selection.key_fields import main_selector_map, selections_by_field
from kubectl_safelabel.core.selection.selections import Selection, main_selector, main_selector_field
from kubectl_safelabel.core.text import shell_word


class SelectorValidator:
    """The checks on one object's edits outside its own labels. `preview` returns it with all edits made."""

    def __init__(self, ref: Ref, body: Json, rules: EditRules, preview: Callable[[], Json]) -> None:
        self._ref, self._body, self._rules, self._preview = ref, body, rules, preview

    def problem(self, edit: Edit) -> Problem | None:
        """Return the reason that this edit may not be made, or None."""
        if self._rules.on_cluster and can_be_recreated(self._body) and is_immutable(self._body, edit.field):
            what = "this selector" if is_selector_field(edit.field) else "a claim template"
            return Problem(f"the server does not let {what} change{self._recreate_instead(edit)}")
        in_selector = self._selector_problem(edit) if is_selector_field(edit.field) else None
        return in_selector or self._breaks_own_selector(edit)

    def _selector_problem(self, edit: Edit) -> Problem | None:
        """Return a problem if the selector is gone, names another key, or is immutable."""
        if edit.field not in self._selections and edit.field != main_selector_map(self._body):
            return Problem(f"{edit.field} is no longer a selector of this object")
        named = dig(self._body, edit.field)
        if (
            isinstance(named, str | list)
            and edit.value is not None
            and not any(self._is_replaced(key, edit) for key in keys_at(self._body, edit.field))
        ):
            return Problem(f"has been changed since: {edit.field} now names another key")
        if self._rules.on_cluster and is_immutable(self._body, edit.field):
            return Problem(f"the server does not let this selector change{self._migrate_instead(edit)}")
        return None

    @staticmethod
    def _is_replaced(written: str, edit: Edit) -> bool:
        return bool(edit.moved and written.endswith((edit.moved.old, edit.moved.new)))

    def _breaks_own_selector(self, edit: Edit) -> Problem | None:
        """Return a problem if the object's selector would stop matching its own template."""
        selector_field = main_selector_field(self._ref.type)
        if not (selector_field and propagation_at(self._ref, TEMPLATE_LABELS)):
            return None
        if edit.field != TEMPLATE_LABELS and not edit.field.startswith(selector_field.path):
            return None
        labels = labels_at(self._after, TEMPLATE_LABELS)
        if all(r.matches(labels) for r in main_selector(self._after).requirements if r.key == edit.key):
            return None
        reason = (
            f"the {self._ref.kind}'s own selector ({selector_field.path}) would no longer match its template"
        )
        if edit.moved and edit.moved.is_rename:
            in_files = "; rename both, with --for pods,selectors"
            reason += self._migrate_instead(edit) if self._rules.on_cluster else in_files
        return Problem(reason)

    def _recreate_instead(self, edit: Edit) -> str:
        if migration := self._migrate_instead(edit):
            return f"{migration} --recreate"
        manifest = "the earlier manifest" if edit.expected else "a manifest that has the change"
        return f"; use --recreate -f with {manifest}"

    @staticmethod
    def _migrate_instead(edit: Edit) -> str:
        moved = edit.moved
        return f"; use --migrate {shell_word(str(moved))}" if moved and moved.old != moved.new else ""

    @functools.cached_property
    def _selections(self) -> dict[str, list[Selection]]:
        return selections_by_field(self._body)

    @functools.cached_property
    def _after(self) -> Json:
        return self._preview()
