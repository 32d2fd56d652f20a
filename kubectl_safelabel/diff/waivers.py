"""The annotation `safelabel/allow`, which waives impact only in the change that adds or edits it."""

from collections.abc import Iterator, Sequence

from kubectl_safelabel.checks.check_findings import ALLOW, allowed_codes
from kubectl_safelabel.core.objects import Json, Ref, labels_at, uid_of
from kubectl_safelabel.core.report.codes import CODES
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity
from kubectl_safelabel.core.selection.comparing import Pair
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.pods import source_uid
from kubectl_safelabel.core.text import nearest, quoted

_ANNOTATIONS = "metadata.annotations"


class Waivers:
    """The objects whose annotation a change adds or edits."""

    def __init__(self, pairs: Sequence[Pair], new: Sequence[Json]) -> None:
        def text(body: Json) -> str | None:
            return labels_at(body, _ANNOTATIONS).get(ALLOW)

        bodies = [*(after for before, after in pairs if text(before) != text(after)), *new]
        self._bodies = {uid_of(body): body for body in bodies if text(body)}

    def applied_to(self, effect: Effect) -> Effect:
        """Return the effect, marked as allowed if every object that it is about waives its code."""
        bodies = (self._bodies.get(source_uid(entry.object), {}) for entry in effect.entries)
        is_waived = all(effect.code in allowed_codes(body) for body in bodies)
        return effect._replace(is_annotated=True) if is_waived else effect

    def unknown_codes(self) -> Iterator[Finding]:
        """Yield a warning for each word of a waiver that is no finding's code."""
        for body in self._bodies.values():
            entry = Entry(Ref.of(body), _ANNOTATIONS, ALLOW)
            for word in (word for word in allowed_codes(body) if word not in CODES):
                message = f"{entry.object}: {ALLOW} names {quoted(word)}, and no finding has that code"
                fix = f"try {nearest(word, CODES, 0)}, or put a reason after #"
                yield Finding(Severity.WARNING, "bad-waiver", message, fix, entry)
