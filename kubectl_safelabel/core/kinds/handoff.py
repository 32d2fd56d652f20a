"""Labels that an object hands on to its pods or nodes."""

from kubectl_safelabel.core.kinds.table import KINDS, ROLLOUT, Handoff, kind_of
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, dig
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.text import listed


def label_field(group: str, kind: str, hand_to: str | None) -> str:
    """Where the labels lie that `--for` means."""
    if hand_to is None:
        return OWN_LABELS
    known = KINDS.get(f"{kind}.{group}".rstrip("."))
    if known and known.hands and known.hands.to == hand_to:
        return known.hands.field
    kinds = sorted({kind.name for kind in KINDS.values() if kind.hands and kind.hands.to == hand_to})
    fix = f"leave out --for {hand_to}, which only these take: {listed(kinds, len(kinds))}"
    raise Fault("bad-target", f"a {kind} hands no labels to {hand_to}", fix)


def handoff_at(ref: Ref, field: str) -> Handoff | None:
    kind = kind_of(ref)
    return kind.hands if kind and kind.hands and kind.hands.field == field else None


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
    return bool(kind and kind.hands and kind.hands.follows == ROLLOUT and not held)
