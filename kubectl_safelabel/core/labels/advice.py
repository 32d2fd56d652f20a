"""Warnings about labels that are valid, but probably not what the user meant."""

import functools
import re
from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.key_moves import Intent
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.text import quoted

ROLE_PREFIX = "node-role.kubernetes.io/"

EMPTY_ROLE = Finding(
    Severity.NOTE,
    "role-label",
    f"{ROLE_PREFIX}* labels are empty by design: the key alone gives the role",
)

_WORD = re.compile("[a-z0-9]+")

# The well-known names under each prefix. A prefix with no names listed accepts any name.
_WELL_KNOWN = {
    "app.kubernetes.io": ("name", "instance", "version", "component", "part-of", "managed-by", "created-by"),
    "kubernetes.io": ("arch", "os", "hostname", "metadata.name", "service-name"),
    "node-restriction.kubernetes.io": (),
    "node-role.kubernetes.io": (),
    "node.kubernetes.io": ("instance-type", "exclude-from-external-load-balancers", "windows-build"),
    "pod-security.kubernetes.io": (
        *("enforce", "audit", "warn"),
        *("enforce-version", "audit-version", "warn-version"),
    ),
    "topology.kubernetes.io": ("region", "zone"),
}


def advice(intents: Iterable[Intent]) -> Iterator[Finding]:
    """Yield a finding for each likely typo of a well-known key, and each role label that is given a value."""
    for intent in intents:
        edit = intent if isinstance(intent, Edit) else Edit(intent.new or "", "", intent.problem)
        if edit.problem or edit.value is None:
            continue
        if meant := near_miss(edit.key):
            message = f"{quoted(edit.key)} is not a well-known key, and {quoted(meant)} was probably meant"
            yield Finding(
                Severity.WARNING,
                "near-miss",
                message,
                f"try {meant}={edit.value}" if edit is intent else f"try {meant}",
            )
        if edit.key.startswith(ROLE_PREFIX) and edit.value:
            message = (
                f'{EMPTY_ROLE.message}, and a selector written for "" does not match {quoted(edit.value)}'
            )
            yield EMPTY_ROLE._replace(message=message, suggestion=f"try {edit.key}=")


@functools.lru_cache(maxsize=2**12)  # Most manifests repeat the same few keys.
def near_miss(key: str) -> str | None:
    """Return the well-known key of which this key is probably a typo, or None."""
    prefix, slash, name = key.partition("/")
    known_prefix = slash and closest(prefix, _WELL_KNOWN)
    if not known_prefix:
        return None
    names = _WELL_KNOWN[known_prefix]
    known_name = closest(name, names) if names else name
    meant = f"{known_prefix}/{known_name}"
    return meant if known_name and meant != key else None


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that equals this word or is a typo away from it, or None."""
    if word in known:
        return word
    slips = {
        other: _typo_distance(word.lower(), other) for other in known if abs(len(word) - len(other)) <= 2
    }
    # A short word is allowed only one mistake, because two can make another word: "rack" and "arch".
    close = [other for other, count in slips.items() if count <= (2 if len(other) > 7 else 1)]
    return min(close, key=slips.__getitem__, default=None)


def _typo_distance(a: str, b: str, most: int = 3) -> int:
    """Return how many insertions, deletions, changes or swaps turn `a` into `b`, up to `most`."""
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if not (a and b and most):
        return min(len(a) + len(b), most)
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[1::-1]:
        rests.append((a[2:], b[2:]))
    return 1 + min(_typo_distance(x, y, most - 1) for x, y in rests)


@functools.lru_cache(maxsize=2**12)  # The objects of one run mostly have the same keys.
def is_typo_of(key: str, other: str) -> bool:
    """Return True if two different keys are so alike that one is probably a typo of the other."""
    if key == other or abs(len(key) - len(other)) > 1:
        return False
    a, b = key.lower(), other.lower()
    if a == b:
        return True
    if _typo_distance(a, b, most=2) > 1 or _family(key) == _family(other):
        return False
    words = (_WORD.findall(a), _WORD.findall(b))
    if len(words[0]) != len(words[1]) or words[0] == words[1]:  # They differ in a separator.
        return True
    one, two = next(pair for pair in zip(*words, strict=True) if pair[0] != pair[1])
    if sorted(one) == sorted(two):  # Two letters are swapped.
        return len(one) > 2
    # One letter turns a short word into another, and so does the first letter of any word: "host", "cost".
    return max(len(one), len(two)) > 3 and one[0] == two[0]


def _family(key: str) -> str:
    """Return the key without what tells the members of a series apart, as in rack1, rack2 or zoneA, zoneB."""
    return re.sub("[0-9]|(?<=[a-z])[A-Z]$", "", key)
