"""The labels that an object in a file has once it is deployed, with what kustomize and controllers add."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.controller_labels import CONTROLLER_LABELS, added_to
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Ref, labels_at, type_in
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.selection.label_diffs import Cause, LabelDiff
from kubectl_safelabel.core.selection.selections import selections, selector_fields_of
from kubectl_safelabel.core.selection.selectors import Requirement

# The label maps that a run edits, by the uid of their object and their field.
EditedLabels = Mapping[tuple[str | None, str], LabelDiff]


class Layer(NamedTuple):
    """The labels that one manifest, patch, kustomization or controller adds to an object.

    They override the labels that were added earlier. A value of None removes a label.
    """

    labels: tuple[tuple[str, str | None], ...]
    uid: str | None = None  # The uid of the object or patch that holds the labels, if a run can edit it.
    file: str | None = None  # The kustomization or patch in which the labels are written.


Stack = tuple[Layer, ...]  # The layers from the bottom up, so that later layers win.


class DeployedLabels:
    """The labels that objects in files will have once deployed, for each overlay that builds them.

    For objects that were read from a cluster this is empty, since they already have all their labels.
    """

    def __init__(self) -> None:
        self.added_keys: set[str] = set()  # Keys that some kustomization puts on all that it builds.
        self.patched_labels: set[tuple[str, str | None]] = set()  # Labels that some patch sets.
        # The rows that rename keys in kustomize's own files, by the file and by "self" or "pods".
        self.config_rows: Mapping[tuple[str | None, str], Sequence[Row]] = {}
        self._stacks: dict[tuple[Ref, str], tuple[Json, dict[Stack, None]]] = {}

    def add(self, body: Json, field: str, stack: Stack) -> None:
        """Record the labels that this field gets in one overlay's build, or from a controller.

        `stack` holds the label maps that are merged, in order, to give those labels.
        """
        self._stacks.setdefault((Ref.of(body), field), (body, {}))[1][stack] = None

    def add_controller_labels(self, bodies: Sequence[Json]) -> None:
        """Record that each workload's pods get the labels that its controller adds, such as `job-name`.

        Only the labels that a selector in these objects asks for are recorded.
        """
        wanted = _wanted_from_controllers(bodies)
        for body in bodies if wanted else ():
            ref = Ref.of(body)
            field = TEMPLATE_FIELDS.get(ref.type)
            asked = [*wanted.get(ref.name, ()), *wanted.get(None, ())] if field else []
            fitting = [Layer(own) for own in asked if len(added_to(ref.kind, dict(own))) == len(own)]
            if field and fitting:
                for stack in [(own_layer(body, field),), *self._stacks_of(ref, field)]:
                    for layer in fitting:
                        self.add(body, field, (*stack, layer))

    def may_satisfy(self, requirement: Requirement) -> bool:
        """Return True if a label that kustomize or a controller adds could meet this requirement."""
        key = requirement.key
        is_patched = any((key, value) in self.patched_labels for value in requirement.values)
        return is_patched or key in self.added_keys or key in CONTROLLER_LABELS

    def label_sets(self, body: Json, field: str, edited: EditedLabels) -> Iterator[LabelDiff]:
        """Yield the field's labels as each overlay or controller deploys them, before and after the edits."""
        ref, part = Ref.of(body), "self" if field == OWN_LABELS else "pods"
        for stack in self._stacks_of(ref, field):
            before, after, causes = (
                [dict[str, Any](layer.labels) for layer in stack],
                list[Json](),
                list[Cause](),
            )
            for layer, labels in zip(stack, before, strict=True):
                if diff := edited.get((layer.uid, field)):
                    after.append(diff.after)
                    causes += diff.causes
                else:
                    rows = self.config_rows.get((layer.file, part), ())
                    moves = {
                        row: row.moved
                        for row in rows
                        if row.pending and row.moved and row.moved.is_left_in(labels)
                    }
                    after.append(
                        functools.reduce(lambda own, move: move.applied_to(own), moves.values(), labels)
                    )
                    causes += (Cause(row, row.key) for row in moves)
            yield LabelDiff(ref, body, field, _merged(before), _merged(after), tuple(causes))

    def edited_label_sets(self, edited: EditedLabels) -> Iterator[LabelDiff]:
        """Yield the deployed labels that change, because the run edits an object or a patch of it."""
        for (_, field), (body, _) in self._stacks.items():
            yield from (label_set for label_set in self.label_sets(body, field, edited) if label_set.causes)

    def _stacks_of(self, ref: Ref, field: str) -> list[Stack]:
        known = self._stacks.get((ref, field))
        return list(known[1]) if known else []


def own_layer(body: Json, field: str = OWN_LABELS) -> Layer:
    """Return the labels that the object's own manifest has at this field."""
    return Layer(tuple(labels_at(body, field).items()), Ref.of(body).uid)


def _merged(layers: Iterable[Mapping[str, str | None]]) -> Labels:
    merged = {key: value for layer in layers for key, value in layer.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _wanted_from_controllers(bodies: Iterable[Json]) -> dict[str | None, list[tuple[tuple[str, str], ...]]]:
    """Return the controller-added pod labels, such as `job-name`, that each selector asks for.

    The result is keyed by the workload that the labels' values name, or by None if they name no workload.
    """
    wanted: dict[str | None, dict[tuple[tuple[str, str], ...], None]] = {}
    for body in bodies:
        type_ = type_in(body)
        is_selecting = type_ not in TEMPLATE_FIELDS and type_ != "Pod" and selector_fields_of(type_)
        for selection in selections(body) if is_selecting else ():
            labels = tuple(
                (key, values[0] if values else "")
                for key, operator, values in selection.selector.requirements
                if key in CONTROLLER_LABELS and operator in ("In", "Exists")
            )
            names = (find(value) for key, value in labels if (find := CONTROLLER_LABELS[key].workload_name))
            if labels:
                wanted.setdefault(next(filter(None, names), None), {})[labels] = None
    return {name: list(sets) for name, sets in wanted.items()}
