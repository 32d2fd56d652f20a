"""What the rules look at, and what they give back."""

import re
from collections.abc import Callable
from typing import NamedTuple

from kubectl_safelabel.core.labels.syntax import Rule
from kubectl_safelabel.core.objects import Path, Ref, field_of
from kubectl_safelabel.core.report.findings import Entry, Severity

# {{ x }}, ${X}, $(X), $X, <x>, {x}, %X%, %s, __X__, @X@
_PLACEHOLDER = re.compile(r"\{[{%]|\$[{(A-Za-z_]|<[\w .:/-]+>|\{[\w.-]*\}|%\w+%|%[sd(]|__\w+__|@[A-Z_]+@")


def has_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(text))


class CheckFinding(NamedTuple):
    """What a rule finds in one object, before it is known which file and line that is."""

    path: Path  # From the top of the object.
    code: str
    message: str
    suggestion: str | None
    of_key: bool = False
    severity: Severity = Severity.ERROR
    misnamed: tuple[str, Rule] | None = None  # Its suggestion must wait until all the other names are known.
    key: str | None = None  # The label or requirement that it is about.

    def entry(self, ref: Ref) -> Entry:
        """Return the position of this finding in its object."""
        path = self.path[:-1] if self.path[-1:] == (self.key,) else self.path
        return Entry(ref, field_of(path), self.key)


class Origin(NamedTuple):
    """Where an object came from, which decides how literally to take it."""

    written: Callable[[Path], str] = str  # A scalar's own spelling.
    is_file: bool = True
    is_patch: bool = False  # A kustomize patch: part of an object, in which null deletes a key.

    namespace_is_set: bool = False  # By a kustomization, which also renames a Namespace.

    def is_placeholder(self, text: str) -> bool:
        """In a file it will be filled in. In a cluster it was not."""
        return self.is_file and has_placeholder(text)
