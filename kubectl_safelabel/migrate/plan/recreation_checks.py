"""The conditions under which a workload may be deleted and created again, as far as the objects show them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS, is_built_in
from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.labels.controller_labels import REVISION_KEYS
from kubectl_safelabel.core.labels.field_managers import deployer_of, owners
from kubectl_safelabel.core.objects import Json, Ref, controller_of, dig, labels_at, list_at, type_in, uid_of
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex
from kubectl_safelabel.core.selection.object_cache import AvailableTypes, ListRequest, ObjectCache
from kubectl_safelabel.core.selection.pods import is_live
from kubectl_safelabel.core.selection.selections import main_selector, selections
from kubectl_safelabel.core.selection.selector_fields import MatchRule
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.selection.uses import selecting_types
from kubectl_safelabel.core.selection.workloads import ordinal
from kubectl_safelabel.core.text import listed, plural, quoted
from kubectl_safelabel.migrate.plan.pod_sources import pod_templates_in
from kubectl_safelabel.migrate.plan.recreation import REVISION, Recreation, adopted_types
from kubectl_safelabel.migrate.plan.rollouts import is_rolled_out, partition_of

# Without these lists it cannot be told who would adopt what.
_NEEDED = (
    *("Pod", "ReplicaSet.apps", REVISION, "ReplicationController"),
    *("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch"),
)

Adopter = tuple[Ref, tuple[str, ...], Selector]


class Objection(NamedTuple):
    """A reason not to recreate a workload."""

    reason: str
    fix: str | None = None
    code: str = "cannot-recreate"


class Neighbours:
    """The objects in one namespace, with their owners, and the controllers that could adopt them."""

    def __init__(self, namespace: str | None, planned: Sequence[Recreation], cache: ObjectCache) -> None:
        available = cache.available or AvailableTypes()
        types = available.types - available.cluster_scoped - available.read_only
        lists = {
            type_: cache.all(type_, namespace, whole=type_ in _NEEDED and type_ != REVISION)
            for type_ in sorted(types)
            if not type_.startswith("Event")
        }
        requests = (ListRequest.of(type_, namespace, type_ != REVISION) for type_ in _NEEDED)
        self.unread = [request.type for request in requests if request in cache.unread]
        self._owned: dict[str | None, list[Json]] = {}
        for body in (body for bodies in lists.values() for body in bodies):
            for owner in list_at(body, "metadata.ownerReferences"):
                self._owned.setdefault(owner["uid"], []).append(body)
        self.orphans = {
            type_: LabelIndex(
                LabelDiff.unchanged(body)
                for body in lists.get(type_, ())
                if is_live(body) and not controller_of(body)
            )
            for type_ in ("Pod", "ReplicaSet.apps", REVISION)
        }
        present = (
            body
            for type_ in selecting_types(cache)
            if type_ in types and type_ != "Pod"
            for body in cache.all(type_, namespace)
        )
        self.adopters = list(_adopters([*present, *(recreation.wanted for recreation in planned)]))

    def owned_by(self, body: Json) -> list[Json]:
        """Return the objects that have this one among their owners."""
        return self._owned.get(uid_of(body), [])

    def pods_of(self, workload: Json) -> list[Json]:
        """Return the workload's live pods."""
        owned = self.owned_by(workload)
        owned = [
            *owned,
            *(pod for body in owned if body["kind"] == "ReplicaSet" for pod in self.owned_by(body)),
        ]
        return [body for body in owned if type_in(body) == "Pod" and is_live(body)]


def objections(
    recreation: Recreation, neighbours: Neighbours, options: Options, is_last: bool
) -> Iterator[Objection]:
    """Yield each reason not to recreate the workload.

    Unless this `is_last` look before the delete, the run may still add labels and wait for their rollout.
    """
    if neighbours.unread:
        names = listed([plural(type_.partition(".")[0]) for type_ in neighbours.unread], len(_NEEDED))
        yield Objection(
            f"it cannot be told what would be adopted, since you may not list {names}",
            "ask for that permission",
        )
        return
    yield from _of_metadata(recreation.live, options)
    if changes := list(_changed_values(recreation)):
        yield from changes
        return
    yield from _of_rollout(recreation, neighbours.pods_of(recreation.live), options, is_last)
    yield from _of_adoption(recreation, neighbours)


def is_rolling_out_new_labels(recreation: Recreation, manager: str) -> bool:
    """Return True if an earlier run has added the new selector's labels, and their rollout is not over."""
    live = recreation.live
    keys = main_selector(recreation.wanted).keys - main_selector(live).keys
    return not is_rolled_out(live) and any(
        manager in (owners(live, TEMPLATE_LABELS, key) or ()) for key in keys
    )


def _of_metadata(live: Json, options: Options) -> Iterator[Objection]:
    if names := [
        f"{owner['kind'].lower()}/{owner['name']}" for owner in list_at(live, "metadata.ownerReferences")
    ]:
        yield Objection(f"it is owned by {listed(names)}", "change the selector in its owner")
    if dig(live, "metadata.deletionTimestamp"):
        yield Objection("it is being deleted", "wait until it has gone")
    elif finalizers := list_at(live, "metadata.finalizers"):
        reason = f"the finalizer {quoted(str(finalizers[0]))} could hold up its deletion, or act on it"
        yield Objection(reason, "remove that first, if its controller allows it")
    tool = deployer_of(live)
    if (
        tool
        and (tool != "Helm" or options.is_migration)
        and not options.gates.allows("owned-label", Ref.of(live))
    ):
        fix = (
            "change the chart, and pass its manifests to --recreate -f before the upgrade"
            if tool == "Helm"
            else f"suspend {tool} and commit the new selector first, and then add --allow owned-label"
        )
        yield Objection(f"{tool} would apply the old selector again", fix, "owned-label")


def _changed_values(recreation: Recreation) -> Iterator[Objection]:
    present = labels_at(recreation.live, TEMPLATE_LABELS)
    old = main_selector(recreation.live)
    for key, value in recreation.template_edits.items():
        if key in old.keys and not old.matches(edited(present, {key: value})):
            reason = (
                f"{quoted(key)} needs another value, so no pod could match both the old selector and the new"
            )
            yield Objection(reason, "go through a selector without that key, or deploy under a new name")
        elif key in present:
            reason = f"its pods have {quoted(key)}, and the new selector needs another value, or none"
            yield Objection(reason, "change that label first, with --for pods")


def _of_rollout(
    recreation: Recreation, pods: list[Json], options: Options, is_last: bool
) -> Iterator[Objection]:
    live = recreation.live
    revisions = {
        tuple(labels_at(pod).get(key) for key in sorted(REVISION_KEYS - {"pod-template-generation"}))
        for pod in pods
    }
    is_held_back = rolls_out(live) and dig(live, "status.currentRevision") != dig(
        live, "status.updateRevision"
    )
    if dig(live, "spec.paused"):
        yield Objection("it is paused", "resume it, and let its rollout finish")
    elif partition_of(live) and (recreation.template_edits or is_held_back):
        yield Objection("its partition keeps pods at an older revision", "lower the partition to 0")
    elif not is_last and is_rolling_out_new_labels(recreation, options.field_manager):
        return
    elif not is_rolled_out(live):
        yield Objection(
            "its rollout is not complete, or some of its pods are not ready", "wait for that, or repair it"
        )
    elif len(revisions) > 1 or is_held_back:
        yield Objection(
            "its pods are of several revisions", "delete the older pods, so that they are made again"
        )
    elif is_last and (
        recreation.template_edits or any(recreation.labels_needed(labels_at(pod)) for pod in pods)
    ):
        yield Objection(
            "the new selector does not match its template and all of its pods", "run the same command again"
        )


def rivals_now(recreation: Recreation, owned: Sequence[Json], cache: ObjectCache) -> list[Objection]:
    """Return the objection to a controller that has appeared since the check, if there is one."""
    is_deployment = recreation.ref.kind == "Deployment"
    types = (
        ("Deployment.apps", "Rollout.argoproj.io")
        if is_deployment
        else set(_NEEDED) - {"Pod", REVISION, "Deployment.apps"}
    )
    bodies = [body for type_ in sorted(types) for body in cache.all(type_, recreation.ref.namespace)]
    return list(_of_rivals(recreation, owned, list(_adopters(bodies))))


def _of_rivals(
    recreation: Recreation, owned: Sequence[Json], adopters: Sequence[Adopter]
) -> Iterator[Objection]:
    released = {
        (type_in(body), frozenset(edited(labels_at(body), recreation.labels_needed(labels_at(body))).items()))
        for body in owned
        if type_in(body) in adopted_types(recreation.live)
    }
    rivals = {
        str(ref): None
        for ref, adopted, selector in adopters
        if ref[1:4] != recreation.ref[1:4]
        and any(type_ in adopted and selector.matches(dict(labels)) for type_, labels in released)
    }
    if rivals:
        reason = f"{listed(list(rivals))} could adopt what its deletion releases"
        yield Objection(reason, "make their selectors differ first")


def _of_adoption(recreation: Recreation, neighbours: Neighbours) -> Iterator[Objection]:
    live, types = recreation.live, adopted_types(recreation.live)
    yield from _of_rivals(recreation, neighbours.owned_by(live), neighbours.adopters)
    selector = main_selector(recreation.wanted)
    strays = [
        str(orphan.ref)
        for type_ in types
        for orphan in neighbours.orphans[type_].near(selector)
        if selector.matches(orphan.before)
        # A StatefulSet adopts only the pods that are named after it.
        and not ((live["kind"], type_) == ("StatefulSet", "Pod") and ordinal(live, orphan.ref.name) is None)
    ]
    if strays:
        yield Objection(f"the new selector would adopt {listed(strays)}", "relabel or delete that first")


def _adopters(bodies: Sequence[Json]) -> Iterator[Adopter]:
    """Yield each controller that adopts by a selector, with the types that it adopts and that selector."""
    for body in bodies:
        ref = Ref.of(body)
        is_custom_workload = not is_built_in(ref.group) and any(pod_templates_in(body))
        for selection in selections(body):
            field = selection.selector_field
            if ref.type in ("StatefulSet.apps", "DaemonSet.apps") and field.is_main:
                yield ref, adopted_types(body), selection.selector
            elif field.rule in (MatchRule.OWNS_PODS, MatchRule.OWNS_OBJECTS):
                yield ref, (field.selects,), selection.selector
            elif is_custom_workload and selection.field == "spec.selector":
                yield ref, ("Pod", "ReplicaSet.apps", REVISION), selection.selector
