"""Labels that an object hands on to its pods or nodes."""

from collections.abc import Sequence

from kubectl_safelabel.core.kinds.known_kinds import KINDS, Propagation, kind_of
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, dig
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import listed

LABEL_PARTS = ("self", "pods", "nodes")
FOR_PARTS = (*LABEL_PARTS, "selectors")  # The words of --for.
SELECTORS = "selectors"  # Stands for the fields of all an object's selectors, until it has been read.
TEMPLATE_FIELDS = {
    type_: kind.propagation.field
    for type_, kind in KINDS.items()
    if kind.propagation and kind.propagation.to == "pods"
}


def label_fields(type_: str, for_parts: Sequence[str], lenient: bool = False) -> tuple[str, ...]:
    """Where the labels lie that `--for` means. In a list, or if `lenient`, a misfit word is passed over."""
    propagation = KINDS[type_].propagation if type_ in KINDS else None
    meant = {
        "self": OWN_LABELS,
        "selectors": SELECTORS,
        **({propagation.to: propagation.field} if propagation else {}),
    }
    if len(for_parts) == 1 and for_parts[0] not in meant and not lenient:
        kinds = sorted(
            {kind.name for kind in KINDS.values() if kind.propagation and kind.propagation.to == for_parts[0]}
        )
        fix = f"leave out --for {for_parts[0]}, which works only on these kinds: {listed(kinds, len(kinds))}"
        raise ReportedError(
            "bad-target", f"a {type_.partition('.')[0]} has no labels for {for_parts[0]}", fix
        )
    return tuple(dict.fromkeys(meant[site] for site in for_parts or ["self"] if site in meant))


def is_selector_field(ref: Ref, field: str) -> bool:
    return field != OWN_LABELS and not propagation_at(ref, field)


def propagation_at(ref: Ref, field: str) -> Propagation | None:
    kind = kind_of(ref)
    return kind.propagation if kind and kind.propagation and kind.propagation.field == field else None


def rolls_out(body: Json) -> bool:
    """Whether an edit to its pod template replaces the pods that are there."""
    kind = kind_of(Ref.of(body))
    triggers = dig(body, "spec.triggers")  # A DeploymentConfig's.
    held = (
        dig(body, "spec.paused")
        or dig(body, "spec.updateStrategy.type") == "OnDelete"
        or (
            isinstance(triggers, list)
            and "ConfigChange" not in [dig(trigger, "type") for trigger in triggers]
        )
    )
    return bool(kind and kind.propagation and kind.propagation.rolls and not held)
