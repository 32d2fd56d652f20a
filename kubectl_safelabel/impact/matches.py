"""The general impact rule, which reports what a selector starts and stops matching."""

from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import dig
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import MatchDiff, causes_to_blame
from kubectl_safelabel.core.selection.selections import Selection
from kubectl_safelabel.core.selection.selector_fields import MatchMessage, MatchRule


class Match(NamedTuple):
    """A selector in one object, with the objects that it stops and starts matching."""

    selection: Selection
    diff: MatchDiff

    @property
    def entry(self) -> Entry:
        """Return the position of the key in the selector that the run changes, for a finding."""
        changed = (self.diff.lost or self.diff.gained)[:1]
        keys = (key for label_diff in changed for key in label_diff.edits)
        return self.selection.entry(next((key for key in keys if key in self.selection.selector.keys), None))


def starts_and_stops(match: Match, message: MatchMessage | None = None) -> Iterator[Effect]:
    """Yield an effect for the objects that a selector stops matching, and another for those it starts to.

    The text reads like `networkpolicy/x: [FIELD] stops applying to pod/a[, and what follows]`.
    """
    selection, diff = match
    message = message or selection.selector_field.message
    for severity, verb, label_diffs, shown_names, then in (
        (message.lost, "stops", diff.lost, diff.names[0], message.then_lost),
        (message.gained, "starts", diff.gained, diff.names[1], message.then_gained),
    ):
        if severity and label_diffs:
            text = ", ".join(
                filter(None, [f"{_part(selection)} {verb} {message.doing} {shown_names}".lstrip(), then])
            )
            causes = (
                causes_to_blame(label_diffs, selection.selector.keys)
                if severity is Severity.DISRUPTIVE
                else frozenset()
            )
            yield Effect(severity, message.code, [match.entry], text, causes)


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
