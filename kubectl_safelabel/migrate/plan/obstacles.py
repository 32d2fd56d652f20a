"""Saying why a write of a migration is not made, what would let it be made, and whether waiting will help.

Nothing here decides whether a write is safe. That is done by `condition.py`.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, dig
from kubectl_safelabel.core.selection.immutable import can_be_recreated, is_immutable
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, pods_name
from kubectl_safelabel.core.selection.selections import Selection
from kubectl_safelabel.core.text import listed, quoted, shell_word
from kubectl_safelabel.migrate.plan.condition import ChangedMatch
from kubectl_safelabel.migrate.plan.pod_sources import PodSources, is_stateful_revision
from kubectl_safelabel.migrate.plan.rollouts import partition_of
from kubectl_safelabel.migrate.plan.scope import MigrationScope


class Obstacle(NamedTuple):
    """What keeps a write from being made."""

    reason: str
    fix: str | None = None
    awaited: Sequence[Json] = ()  # If the obstacle goes away by itself, the objects to watch until it has.
    is_immutable: bool = False  # Whether it is only that the server does not let the field change.


class Obstacles:
    """The wording of one migration's obstacles."""

    def __init__(self, move: KeyMove, scope: MigrationScope, sources: PodSources) -> None:
        self._move, self._scope, self._sources = move, scope, sources
        self._by_selectors: dict[Hashable, Obstacle] = {}  # Many nodes may share thousands of selectors.

    def to_copying(self, changes: Sequence[ChangedMatch]) -> Obstacle | None:
        """Return the obstacle to adding the new key, given the matches that this would change."""
        if not changes:
            return None
        names = self._names(selection.body for change in changes for selection in change.selectors)
        fix = f"choose another key or, if you mean that, use --copy {shell_word(self._move.pair)} first"
        return Obstacle(f"{names} would match it differently with the new key", fix)

    def to_moving(self, changes: Sequence[ChangedMatch]) -> Obstacle | None:
        """Return the obstacle to moving a selector, given the matches that this would change."""
        if not changes:
            return None
        targets = [change.target for change in changes if change.target]
        if not targets:
            reason = "it may select kinds of object, or namespaces, that this migration cannot see"
            return Obstacle(reason, f"move it yourself, with {self._by_hand}")
        lacking = [target for target in targets if self._move.among(target.before)]
        lasting = [target for target in lacking or targets if not self._sources.awaited_for(target.body)]
        shown = lasting or lacking or targets
        names = listed(list(dict.fromkeys(map(self._name_of_labels, shown))))
        awaited = self._awaited(target.body for target in targets)
        if not lacking:
            verb = "no longer" if changes[0].matched else "also"
            return Obstacle(
                f"it would {verb} select {names}", f"if you mean that, use {self._by_hand}", awaited
            )
        fix = self._how_to_replace(shown[0].body, shown[0].field) or "migrate that too"
        has_new_key = any(map(self._move.reversed().covers, shown[0].before))
        problem = "has another value on" if has_new_key else "is missing from"
        return Obstacle(f"the new key {problem} {names}", fix, awaited)

    def to_removing(self, changes: Sequence[ChangedMatch]) -> Obstacle | None:
        """Return the obstacle to removing the old key, given the matches that this would change."""
        if not changes:
            return None
        key = tuple(id(change.selectors) for change in changes)
        if key not in self._by_selectors:
            selections = [selection for change in changes for selection in change.selectors]
            workloads = {selection.ref for selection in selections}
            # A pod or a ReplicaSet is named only where it does not just repeat its workload's selector.
            named = [
                selection
                for selection in selections
                if (workload := Ref.of(self._sources.workload_of(selection.body))) == selection.ref
                or workload not in workloads
            ]
            verb = "selects" if len({selection.ref for selection in named}) == 1 else "select"
            self._by_selectors[key] = Obstacle(
                f"{self._names(selection.body for selection in named)} still {verb} by it",
                next(filter(None, map(self._how_to_free, named)), None),
                self._awaited(selection.body for selection in selections),
            )
        return self._by_selectors[key]

    def of_selector(self, selection: Selection) -> Obstacle:
        """Return the obstacle to moving a selector that is immutable, or that a controller keeps."""
        return self._of_field(selection.body, selection.field, "this selector")

    def of_labels(self, labels: LabelDiff) -> Obstacle:
        """Return the obstacle to editing labels that are immutable, or that a controller keeps."""
        return self._of_field(labels.body, labels.field, labels.field)

    def _of_field(self, body: Json, field: str, name: str) -> Obstacle:
        fix, awaited = self._how_to_replace(body, field), self._awaited([body])
        if self._sources.workload_of(body) is not body or self._sources.unknown_controller(body):
            return Obstacle("it is left to its controller", fix, awaited)
        if awaited or (field.lower().endswith("labels") and not is_immutable(body, field)):
            reason = "it is being deleted" if awaited else "this kind's pod template is not edited"
            return Obstacle(reason, fix, awaited)
        return Obstacle(f"the server does not let {name} change", fix, is_immutable=True)

    def _how_to_free(self, selection: Selection) -> str | None:
        """Return what to do about a selector that is not in the scope. Any other has a row of its own."""
        workload = Ref.of(self._sources.workload_of(selection.body))
        if not selection.is_parsed:
            return "edit that expression by hand"
        if self._scope.has_selectors_of(workload):
            return None
        fix = self._how_to_replace(selection.body, selection.field)
        return (
            fix
            if fix and is_immutable(selection.body, selection.field)
            else "add -A to move that selector too"
        )

    def _how_to_replace(self, body: Json, field: str) -> str | None:
        """Return how to be rid of an object that the migration cannot edit, or None if nothing is known."""
        ref, workload, new = Ref.of(body), self._sources.workload_of(body), quoted(str(self._move.new))
        if owner := self._sources.unknown_controller(body):
            controller = f"{owner['kind'].lower()}/{owner['name']}"
            if ref.kind != "Pod" or self._sources.templates_of_controller(body):
                return f"move the key to {new} in {controller}, which controls it"
            return (
                f"{controller} controls it, and has no pod template that the plugin can find; once its new"
                f" pods get {new}, use {self._by_hand}"
            )
        if partition_of(workload) and workload is not body and not self._sources.is_replaced(body):
            return f"lower the partition of {Ref.of(workload)} to 0, so that all its pods get its template"
        if ref.kind == "PersistentVolume":
            return "the nodes must keep both keys until the volume is replaced"
        if "Job" in (ref.kind, workload["kind"]) or workload["kind"] == "CronJob":
            return "run --migrate again when the Job has finished" if ref.kind != "CronJob" else None
        if dig(workload, "spec.paused") and workload is not body:
            return f"resume {Ref.of(workload)}, so that it replaces its pods"
        if ref.kind == "Pod" and field != OWN_LABELS:
            is_remade = workload is not body and not rolls_out(workload)
            return "delete such pods, so that they are made again" if is_remade else "replace such pods"
        if field != OWN_LABELS and not (
            can_be_recreated(body) or ref.kind == "ReplicaSet" or rolls_out(body)
        ):
            return f"move the key in {field} of {ref} by hand" if field.lower().endswith("labels") else None
        return None

    def _awaited(self, bodies: Iterable[Json]) -> list[Json]:
        """Return the objects to watch until all of these have gone, or none if one of them will stay."""
        awaited = [self._sources.awaited_for(body) for body in bodies]
        return list(filter(None, awaited)) if all(awaited) else []

    @property
    def _by_hand(self) -> str:
        return f"--for selectors --rename {shell_word(self._move.pair)}"

    def _names(self, bodies: Iterable[Json]) -> str:
        return listed(list(dict.fromkeys(self._placed(public_ref(body)) for body in bodies)))

    def _name_of_labels(self, labels: LabelDiff) -> str:
        ref = public_ref(labels.body)
        if labels.field == OWN_LABELS and labels.before != LabelDiff.unchanged(labels.body).before:
            return f"the pod that would replace {self._placed(ref)}"
        return pods_name(labels._replace(ref=ref)) + self._placed(ref).removeprefix(str(ref))

    def _placed(self, ref: Ref) -> str:
        return str(ref) if ref.namespace in (None, self._scope.namespace) else f"{ref} in {ref.namespace}"


def public_ref(body: Json) -> Ref:
    """Return the reference by which the user knows the object."""
    ref = Ref.of(body)
    return (
        ref._replace(api_version="apps/v1", kind="ControllerRevision") if is_stateful_revision(body) else ref
    )
