"""The general impact rule, which reports what a selector starts and stops matching."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import dig
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import Cause, LabelDiff, MatchDiff, causes_to_blame
from kubectl_safelabel.core.selection.selections import Selection
from kubectl_safelabel.core.selection.selector_fields import MatchMessage, MatchRule
from kubectl_safelabel.core.selection.selectors import Selector


class Match(NamedTuple):
    """A selector in one object, with the objects that it stops and starts matching."""

    selection: Selection
    diff: MatchDiff
    edited: Selector | None = None  # The selector afterwards, if the selector itself changes.
    causes: frozenset[Cause] = frozenset()  # The edits to the selector itself.

    @property
    def selector_after(self) -> Selector:
        return self.selection.selector if self.edited is None else self.edited

    @property
    def entry(self) -> Entry:
        """Return the position of the key in the selector that the run changes, for a finding."""
        changed = (self.diff.lost or self.diff.gained)[:1]
        keys = (
            key for label_diff in changed for key in label_diff.edits if key in self.selection.selector.keys
        )
        return self.selection.entry(min((cause.key for cause in self.causes), default=next(keys, None)))

    def to_blame(self, label_diffs: Iterable[LabelDiff]) -> frozenset[Cause]:
        """Return the edits to the selector, and those to these objects' labels that concern the selector."""
        keys = frozenset(self.selection.selector.keys)
        is_lost = label_diffs is self.diff.lost
        blamed = self.diff.causes_of_loss(keys) if is_lost else causes_to_blame(label_diffs, keys)
        return self.causes | blamed if self.causes else blamed

    def placed(self, effects: Iterable[Effect]) -> Iterator[Effect]:
        """Yield the effects, each pointing to the first changed label, unless the selector itself changes."""
        changed = next(iter(self.diff.lost or self.diff.gained), None)
        entry = changed.entry(self.selection.selector.keys) if changed and not self.causes else None
        return (effect._replace(caused_at=entry) for effect in effects)


def starts_and_stops(match: Match, message: MatchMessage | None = None) -> Iterator[Effect]:
    """Yield an effect for the objects that a selector stops matching, and another for those it starts to.

    The text reads like `networkpolicy/x: [FIELD] stops applying to pod/a[, and what follows]`.
    """
    selection, diff = match.selection, match.diff
    message = message or selection.selector_field.message
    for severity, verb, label_diffs, shown_names, then in (
        (message.lost, "stops", diff.lost, diff.names[0], message.then_lost),
        (message.gained, "starts", diff.gained, diff.names[1], message.then_gained),
    ):
        if severity and label_diffs:
            text = ", ".join(
                filter(None, [f"{_part(selection)} {verb} {message.doing} {shown_names}".lstrip(), then])
            )
            is_loss = label_diffs is diff.lost
            causes = (
                match.to_blame(label_diffs) if is_loss or severity is Severity.DISRUPTIVE else frozenset()
            )
            yield Effect(severity, message.code, [match.entry], text, causes, is_loss=is_loss)


def _part(selection: Selection) -> str:
    """Return the words that say which of the object's selectors this is, or "" if that is obvious."""
    match selection.path:
        case ("webhooks", int(index), *_):
            return str(dig(selection.body["webhooks"][index], "name"))
        case ("spec", direction, int(rule), *_) if selection.selector_field.rule is MatchRule.NETWORK_PEER:
            return f"{direction} rule {rule + 1}"
    return (
        ""
        if selection.selector_field.is_main or selection.selector_field.rule is MatchRule.ADMISSION
        else selection.field
    )
