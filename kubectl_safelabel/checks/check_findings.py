"""The types that the rules share: where an object came from, and what a rule found in it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from kubectl_safelabel.core.labels.syntax import Rule
from kubectl_safelabel.core.objects import Json, Path, Ref, field_of, labels_at
from kubectl_safelabel.core.report.findings import Entry, Severity

ALLOW = "safelabel/allow"
# Matches {{ x }}, ${X}, $(X), $X, <x>, {x}, %X%, %s, __X__, @X@, and what SOPS has encrypted.
_PLACEHOLDER = re.compile(
    r"\{[{%]|\$[{(A-Za-z_]|<[\w .:/-]+>|\{[\w.-]*\}|%\w+%|%[sd(]|__\w+__|@[A-Z_]+@|^ENC\["
)


def allowed_codes(body: Json) -> list[str]:
    """Return the codes that the object's `safelabel/allow` annotation lists. A `#` starts a comment."""
    codes = re.sub("#.*", "", str(labels_at(body, "metadata.annotations").get(ALLOW, "")))
    return codes.replace(",", " ").split()


def is_allowed_by(body: Json, code: str) -> bool:
    return code in allowed_codes(body)


def has_placeholder(text: str) -> bool:
    """Return True if the text contains a template variable, such as `{{ x }}` or `${X}`."""
    return bool(_PLACEHOLDER.search(text))


class CheckFinding(NamedTuple):
    """A problem that a rule found in one object, not yet tied to a file and a line."""

    path: Path  # The path to the problem, from the top of the object.
    code: str
    message: str
    suggestion: str | None
    of_key: bool = False  # Whether to point at the key at that path, not at its value.
    severity: Severity = Severity.ERROR
    # An invalid name and the rule that it breaks. A new name is suggested once all other names are known.
    misnamed: tuple[str, Rule] | None = None
    key: str | None = None  # The key of the label or requirement that the finding is about.

    def entry(self, ref: Ref) -> Entry:
        """Return the position of this finding in its object."""
        path = self.path[:-1] if self.path[-1:] == (self.key,) else self.path
        return Entry(ref, field_of(path), self.key)


class Origin(NamedTuple):
    """The source of an object (a cluster, a file or a kustomize patch), which affects how it is checked."""

    written: Callable[[Path], str] = str  # Returns the scalar at a path as its source spells it.
    is_file: bool = True
    is_patch: bool = False  # Whether this is a kustomize patch: a partial object, where null deletes a key.

    namespace_is_set: bool = False  # Whether a kustomization sets the namespace and renames a Namespace.

    def is_placeholder(self, text: str) -> bool:
        """Return True if the text is in a file and has a placeholder, which a tool will fill in later.

        In a cluster the same text is a placeholder that was never filled in, so the rules apply to it.
        """
        return self.is_file and has_placeholder(text)
