"""The labels that controllers will add to the pods of workloads in files, such as `job-name`."""

from collections.abc import Iterable, Mapping, Sequence

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.controller_labels import CONTROLLER_LABELS, added_to
from kubectl_safelabel.core.objects import Json, Labels, Ref, type_in
from kubectl_safelabel.core.selection.selections import selections, selector_fields_of

AddedLabels = Mapping[str | None, Sequence[Labels]]  # By the workload's uid.


def added_by_controllers(bodies: Sequence[Json]) -> AddedLabels:
    """Return the sets of such labels that some selector among these objects asks of each workload's pods."""
    if not (wanted := _wanted(bodies)):
        return {}
    return {
        ref.uid: [
            labels
            for labels in (*wanted.get(ref.name, ()), *wanted.get(None, ()))
            if len(added_to(ref.kind, labels)) == len(labels)
        ]
        for ref in map(Ref.of, bodies)
        if ref.type in TEMPLATE_FIELDS
    }


def _wanted(bodies: Iterable[Json]) -> dict[str | None, list[Labels]]:
    """Return what each selector asks for, by the workload that the values name, or else by None."""
    wanted: dict[str | None, list[Labels]] = {}
    for body in bodies:
        type_ = type_in(body)
        if type_ in TEMPLATE_FIELDS or type_ == "Pod" or not selector_fields_of(type_):
            continue
        for selection in selections(body):
            labels = {
                key: values[0] if values else ""
                for key, operator, values in selection.selector.requirements
                if key in CONTROLLER_LABELS and operator in ("In", "Exists")
            }
            names = (
                find(value) for key, value in labels.items() if (find := CONTROLLER_LABELS[key].workload_name)
            )
            if labels and labels not in (alike := wanted.setdefault(next(filter(None, names), None), [])):
                alike.append(labels)
    return wanted
