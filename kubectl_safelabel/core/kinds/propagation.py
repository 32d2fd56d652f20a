"""Functions about the labels that an object propagates to its pods or nodes."""

import functools

from kubectl_safelabel.core.kinds.known_kinds import KINDS, Propagation, kind_of
from kubectl_safelabel.core.kinds.path_tree import PathTree
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, dig, field_of, type_in
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import listed

LABEL_PARTS = ("self", "pods", "nodes")
FOR_PARTS = (*LABEL_PARTS, "selectors")  # The values that --for accepts.
SELECTORS = "selectors"  # A placeholder for all of an object's selector fields, until the object is read.
# The path of the pod template's labels, for each type that has a pod template.
TEMPLATE_FIELDS = {
    type_: kind.propagation.field
    for type_, kind in KINDS.items()
    if kind.propagation and kind.propagation.to == "pods"
}
# The path of the labels for new nodes, for each type that makes nodes.
NODE_TEMPLATES = {
    type_: kind.propagation.field
    for type_, kind in KINDS.items()
    if kind.propagation and kind.propagation.to == "nodes" and kind.name != "Machine"
}
WORKLOAD_KINDS = {type_.partition(".")[0] for type_ in TEMPLATE_FIELDS}


@functools.cache
def label_fields(type_: str, for_parts: tuple[str, ...], lenient: bool = False) -> tuple[str, ...]:
    """Return the fields that the values of `--for` mean in this type.

    A value that does not apply to the type is an error if it is the only value and `lenient` is False.
    Otherwise the value is skipped.
    """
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
    return tuple(dict.fromkeys(meant[part] for part in for_parts or ["self"] if part in meant))


def is_selector_field(field: str) -> bool:
    """Return True if an edited field is a selector, and not the labels of the object or of a template."""
    return not field.endswith(OWN_LABELS)


def label_maps(body: Json) -> list[str]:
    """Return every field in which this object can hold labels: its own, and those of its templates."""
    return [field_of(path) for _, path, _ in _label_paths(type_in(body)).find(body)]


@functools.cache
def _label_paths(type_: str) -> PathTree[None]:
    paths = KINDS[type_].label_paths if type_ in KINDS else [OWN_LABELS]
    return PathTree((path, None) for path in paths)


def propagation_at(ref: Ref, field: str) -> Propagation | None:
    """Return how a controller copies this field's labels to pods or nodes, or None if none does."""
    kind = kind_of(ref)
    return kind.propagation if kind and kind.propagation and kind.propagation.field == field else None


def rolls_out(body: Json) -> bool:
    """Return True if an edit to the object's pod template replaces its existing pods."""
    kind = KINDS.get(type_in(body))
    triggers = dig(body, "spec.triggers")  # Only a DeploymentConfig has triggers.
    held = (
        dig(body, "spec.paused")
        or dig(body, "spec.updateStrategy.type") == "OnDelete"
        or (
            isinstance(triggers, list)
            and "ConfigChange" not in [dig(trigger, "type") for trigger in triggers]
        )
    )
    return bool(kind and kind.propagation and kind.propagation.rolls and not held)
