"""The rule for labels that change with each release, in fields that must stay the same across releases."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from kubectl_safelabel.checks.check_findings import CheckFinding
from kubectl_safelabel.core.kinds.known_kinds import KINDS
from kubectl_safelabel.core.kinds.propagation import label_maps
from kubectl_safelabel.core.kinds.recognition import plain_ref
from kubectl_safelabel.core.labels.special_labels import VOLATILE_KEYS
from kubectl_safelabel.core.objects import Json, controller_of, dig, labels_at, type_in
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.immutable import is_immutable, is_recreated
from kubectl_safelabel.core.selection.key_fields import path_of_key
from kubectl_safelabel.core.selection.selections import selections
from kubectl_safelabel.core.text import quoted

_MAY_BE_VOLATILE = re.compile("|".join(re.escape(repr(key)) for key in VOLATILE_KEYS))
_POLICIES = ("network-policy", "disruption-budget", "mesh")


def check_volatile_labels(body: Json, values: Iterable[Any]) -> Iterator[CheckFinding]:
    """Yield a warning for each such label in an immutable field, or in a policy's or a budget's selector.

    `values` holds the object's templates' labels and its selectors, for a quick first look.
    """
    if type_in(body) in KINDS and not _MAY_BE_VOLATILE.search(str(list(values))):
        return
    for field, key, value, is_policy in _entries(body):
        # A value with no digit is no version, and stays the same.
        if key not in VOLATILE_KEYS or not re.search("[0-9]", str(value)):
            continue
        if is_policy:
            then = "so after the next upgrade this selector misses the pods that are still running"
        elif is_immutable(body, field) and not _is_made_anew(body):
            then = f"and the server does not let {field} change, so it will refuse the next upgrade"
        else:
            continue
        message, path = f"{quoted(key)} changes with each release, {then}", path_of_key(body, field, key)
        fix = "leave it out here"
        yield CheckFinding(
            path, "volatile-selector", message, fix, of_key=True, severity=Severity.WARNING, key=key
        )


def _entries(body: Json) -> Iterator[tuple[str, str, object, bool]]:
    """Yield the field, key and value of each label and requirement, and whether it is in a policy."""
    for field in label_maps(body):
        yield from ((field, key, value, False) for key, value in labels_at(body, field).items())
    for selection in selections(body):
        is_policy = selection.selector_field.message.code in _POLICIES
        for key, operator, values in selection.selector.requirements:
            if operator == "In" and len(values) == 1:
                yield selection.field, key, values[0], is_policy


def _is_made_anew(body: Json) -> bool:
    """Return True if each release creates the object again, rather than updating it."""
    ref = plain_ref(body)
    is_one_off = ref.kind == "Job" and (
        dig(body, "spec.ttlSecondsAfterFinished") is not None
        or re.search("[0-9]", ref.name.rpartition("-")[2])
    )
    return bool(is_one_off or not ref.name or is_recreated(body) or controller_of(body))
