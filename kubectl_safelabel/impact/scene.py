"""The objects that a run relabels, by type and namespace, in the world around them."""

from collections.abc import Iterator, Mapping

from kubectl_safelabel.core.kinds.propagation import propagation_at
from kubectl_safelabel.core.objects import OWN_LABELS, Labels, replaced
from kubectl_safelabel.core.selection.readers import ANY_KIND, UNKNOWN_KIND, own_namespace
from kubectl_safelabel.core.selection.relabels import LabelIndex, MatchDiff, Relabel
from kubectl_safelabel.core.selection.selections import Selection, readers_of
from kubectl_safelabel.core.selection.selectors import NOTHING
from kubectl_safelabel.core.selection.world import NAMESPACE_FIELD, Need, Survey, World
from kubectl_safelabel.impact.effects import Match
from kubectl_safelabel.impact.machines import node_relabels
from kubectl_safelabel.impact.pods import Pods

Part = LabelIndex | Pods


class Scene:
    def __init__(self, relabels: list[Relabel], world: World) -> None:
        self.relabels, self.world = relabels, world
        groups: dict[str, dict[str | None, list[Relabel]]] = {}
        for relabel in relabels:
            propagation = propagation_at(relabel.ref, relabel.field)
            type_ = "Pod" if propagation and propagation.to == "pods" else relabel.ref.type
            if relabel.field == OWN_LABELS or type_ == "Pod":
                groups.setdefault(type_, {}).setdefault(relabel.ref.namespace, []).append(relabel)
        self.pods = {
            namespace: Pods(namespace, group, world) for namespace, group in groups.pop("Pod", {}).items()
        }
        self.nodes = node_relabels(relabels, world)
        self.parts: dict[str, Mapping[str | None, Part]] = {
            type_: {namespace: LabelIndex(group) for namespace, group in by_namespace.items()}
            for type_, by_namespace in groups.items()
        }
        self.parts |= {"Pod": self.pods} if self.pods else {}
        self.parts |= {"Node": {None: self.nodes}} if self.nodes else {}

    def matches(self) -> Iterator[Match]:
        """The difference of the "selects" relation, before and after."""
        for type_, parts in self.parts.items():
            keys = {key for part in parts.values() for key in part.changed_keys}
            for need in self._needs(type_, parts) if keys else ():
                for group in self.world.index(need).reading(keys):
                    if group[0].reader.picks in (type_, ANY_KIND, UNKNOWN_KIND) and (
                        diff := self._diff(group, parts, keys)
                    ):
                        yield Match(next((s for s in group if s.selector.reads(keys)), group[0]), diff)

    def _needs(self, picked: str, parts: Mapping[str | None, Part]) -> Iterator[Need]:
        """The lists of what could select objects of this type."""
        for type_, looks_far in _selecting(picked, self.world.survey):
            near = [Need(type_, NAMESPACE_FIELD, namespace) for namespace in parts if namespace]
            if (type_, picked) == ("Pod", "Node"):
                yield from (Need(type_, "spec.nodeName", node.ref.name) for node in self.nodes)
            elif None not in parts and (not looks_far or Need(type_) in self.world.unread):
                yield from near
            elif type_ != "Pod" or picked == "Pod":  # All pods are too many: their workloads speak for them.
                yield Need(type_)

    def _diff(self, group: list[Selection], parts: Mapping[str | None, Part], keys: set[str]) -> MatchDiff:
        diffs = [
            diff
            for selection in group
            if selection.selector.reads(keys)
            for diff in self._diffs(selection, parts)
        ]
        if len(diffs) == len(group) == 1:
            return diffs[0]
        scopes = [(selection, selection.scope) for selection in group]

        def others_match(relabel: Relabel, labels: Labels) -> bool:
            return len(group) > 1 and any(
                s.selector.matches(labels) and self.world.is_in(scope, relabel.ref.namespace)
                for s, scope in scopes
            )

        lost = {id(r): r for diff in diffs for r in diff.lost if not others_match(r, r.after)}
        gained = {id(r): r for diff in diffs for r in diff.gained if not others_match(r, r.before)}
        return MatchDiff(lost.values(), gained.values())

    def _diffs(self, selection: Selection, parts: Mapping[str | None, Part]) -> Iterator[MatchDiff]:
        scope = selection.scope
        for namespace in (
            parts if scope.selector != NOTHING else [n for n in (*scope.names, None) if n in parts]
        ):
            part = parts[namespace]
            diff = (
                part.diff(selection.selector)
                if selection.is_parsed
                else _all_that_may_differ(selection, part)
            )
            if diff and selection.reader.only:
                diff = diff.where(
                    lambda r: (
                        selection.may_pick(r.body) or selection.may_pick(replaced(r.body, r.field, r.after))
                    )
                )
            if diff and self.world.is_in(scope, namespace):
                yield diff


def _all_that_may_differ(selection: Selection, part: Part) -> MatchDiff:
    return MatchDiff(relabel for relabel in part if selection.selector.reads(relabel.edits))


def _selecting(picked: str, survey: Survey | None) -> Iterator[tuple[str, bool]]:
    """The types that can select this one, and whether they can from another namespace."""
    for type_ in sorted(survey.types) if survey else ():
        readers = [reader for reader in readers_of(type_) if reader.picks in (picked, ANY_KIND)]
        by_schema = survey and {picked, UNKNOWN_KIND} & set(survey.custom.get(type_) or ())
        if readers or by_schema:
            # Affinity can look far, but every workload would have to be listed for that.
            yield (
                type_,
                bool(by_schema)
                or not all(r.scope is own_namespace or r.meaning.code == "scheduling" for r in readers),
            )
