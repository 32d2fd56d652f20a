"""The objects whose labels a run changes, and the search for the selectors that those changes affect."""

import functools
from collections.abc import Iterator, Mapping

from kubectl_safelabel.core.kinds.propagation import propagation_at
from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Json,
    Labels,
    Ref,
    dig,
    list_at,
    replaced,
    type_in,
    uid_of,
)
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.selection.candidates import Candidates
from kubectl_safelabel.core.selection.label_diffs import EditedLabels, LabelDiff, LabelIndex, MatchDiff
from kubectl_safelabel.core.selection.object_cache import (
    NAMESPACE_FIELD,
    ListRequest,
    ObjectCache,
)
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.core.selection.pods import pod_template, source_uid, with_template_pods
from kubectl_safelabel.core.selection.selections import Selection, selector_fields_of
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND, own_namespace
from kubectl_safelabel.core.selection.selectors import NOTHING
from kubectl_safelabel.impact.matches import Match
from kubectl_safelabel.impact.namespace_pods import NamespacePods, with_name_restored
from kubectl_safelabel.impact.node_labels import node_label_diffs, with_name

Part = LabelIndex | NamespacePods


class ImpactContext:
    """A run's label changes, grouped by type and namespace, with the cache of all other objects.

    A change to a pod template is grouped with the pods.
    """

    def __init__(self, comparison: Comparison, cache: ObjectCache, options: Options) -> None:
        self.label_diffs = [label_diff for diff in comparison.changed for label_diff in diff.label_diffs()]
        self.keys = {row.key for diff in comparison.changed for row in diff.rows}
        self.keys |= {other.key for diff in comparison.changed for other in diff.also}
        label_diffs = list(map(with_name_restored, self.label_diffs))
        self.comparison, self.cache, self.options = comparison, cache, options
        self._deleted = {uid_of(body) for body in comparison.deleted}
        self.edited: EditedLabels = {(diff.ref.uid, diff.field): diff for diff in label_diffs}
        self.candidates = Candidates(cache, self.edited)
        if cache.controller_labels:
            label_diffs += [more for diff in label_diffs for more in cache.as_controllers_label(diff)]
        groups: dict[str, dict[str | None, list[LabelDiff]]] = {}
        for label_diff in label_diffs:
            propagation = propagation_at(label_diff.ref, label_diff.field)
            type_ = "Pod" if propagation and propagation.to == "pods" else label_diff.ref.type
            if label_diff.field == OWN_LABELS or type_ == "Pod":
                groups.setdefault(type_, {}).setdefault(label_diff.ref.namespace, []).append(label_diff)
        self._pod_diffs = groups.pop("Pod", {})
        self.pods = {
            namespace: NamespacePods(namespace, pod_diffs, cache)
            for namespace, pod_diffs in self._pod_diffs.items()
        }
        self.pods_in = functools.cache(self._pods_in)
        self.nodes = node_label_diffs(label_diffs, cache)
        self.parts: dict[str, Mapping[str | None, Part]] = {
            type_: {namespace: LabelIndex(group) for namespace, group in by_namespace.items()}
            for type_, by_namespace in groups.items()
        }
        self.parts |= {"Pod": self.pods} if self.pods else {}
        self.parts |= {"Node": {None: self.nodes}} if self.nodes else {}

    @functools.cached_property
    def after(self) -> ObjectCache:
        """Return all objects as they are after the change."""
        changed = (diff.after for diff in self.comparison.changed)
        return self.cache.with_changes([*changed, *self.comparison.new], self.comparison.deleted)

    @functools.cached_property
    def new_pods(self) -> LabelIndex:
        """Return the new pods, and pods that represent those of new workloads."""
        bodies = with_template_pods(self.comparison.new, {})
        return LabelIndex(LabelDiff.unchanged(body) for body in bodies if type_in(body) == "Pod")

    @functools.cached_property
    def all_nodes(self) -> list[LabelDiff]:
        """Return every node, with its taints, and with its labels before and after the run."""
        nodes = {Ref.of(body).name: LabelDiff.unchanged(body) for body in self.cache.all("Node")}
        for edited in self.nodes:
            nodes[edited.ref.name] = edited._replace(body=nodes.get(edited.ref.name, edited).body)
        return list(map(with_name, nodes.values()))

    @functools.cached_property
    def upgraded(self) -> set[Ref]:
        """Return the workloads that also get another image."""

        def images(body: Json) -> set[str]:
            containers = list_at(pod_template(body), "spec.containers")
            return {str(dig(container, "image")) for container in containers}

        return {diff.ref for diff in self.comparison.changed if images(diff.before) != images(diff.after)}

    def is_deleted(self, body: Json) -> bool:
        """Return True if the change deletes this object or, for a pod, the workload that it represents."""
        return bool(self._deleted) and source_uid(Ref.of(body)) in self._deleted

    def _pods_in(self, namespace: str | None) -> NamespacePods:
        """Return a namespace's pods, edited or not. A manifest that names no namespace may be in any."""
        sharing = [name for name in self._pod_diffs if namespace is None or name in (namespace, None)]
        if sharing == [namespace]:
            return self.pods[namespace]
        return NamespacePods(
            namespace, [diff for name in sharing for diff in self._pod_diffs[name]], self.cache
        )

    def matches(self) -> Iterator[Match]:
        """Yield each selector whose matches the run changes, with the objects that it loses and gains."""
        for type_, parts in self.parts.items():
            keys = self._changed_keys(type_)
            for group in self.readers_of(type_):
                if diff := self._diff(group, parts, keys):
                    yield Match(next((s for s in group if s.selector.reads(keys)), group[0]), diff)

    def readers_of(self, type_: str) -> Iterator[list[Selection]]:
        """Yield each group of ORed selectors that reads a key which changes on objects of this type."""
        for group in self.readers_of_keys(type_):
            is_about_type = group[0].selector_field.selects in (type_, ANY_KIND, UNKNOWN_KIND)
            if is_about_type and not self.is_deleted(group[0].body):
                yield [selection.for_type(type_) for selection in group]

    def readers_of_keys(self, type_: str) -> Iterator[list[Selection]]:
        """Yield each group that reads such a key, of anything, in the objects that could select the type."""
        if keys := self._changed_keys(type_):
            for request in self._list_requests(type_, self.parts[type_]):
                yield from self.cache.index(request).reading(keys)

    def may_be_selected(self, type_: str) -> bool:
        """Return True if some type that exists can select objects of this type."""
        return any(_selecting(type_, self.cache))

    def _changed_keys(self, type_: str) -> set[str]:
        return {key for part in self.parts.get(type_, {}).values() for key in part.changed_keys}

    def _list_requests(self, picked: str, parts: Mapping[str | None, Part]) -> Iterator[ListRequest]:
        """Yield the list requests that find every object which could select objects of the type `picked`."""
        for type_, looks_far in _selecting(picked, self.cache):
            near = [ListRequest(type_, NAMESPACE_FIELD, namespace) for namespace in parts if namespace]
            if (type_, picked) == ("Pod", "Node"):
                yield from (ListRequest(type_, "spec.nodeName", node.ref.name) for node in self.nodes)
            elif None not in parts and (not looks_far or ListRequest(type_) in self.cache.unread):
                yield from near
            # Listing every pod costs too much, and the pods' workloads have the same selectors.
            elif type_ != "Pod" or picked == "Pod":
                yield ListRequest(type_)

    def _diff(self, group: list[Selection], parts: Mapping[str | None, Part], keys: set[str]) -> MatchDiff:
        """Return the objects that a group of ORed selectors, taken together, stops and starts matching."""
        diffs = [
            diff
            for selection in group
            if selection.selector.reads(keys)
            for diff in self._diffs(selection, parts)
        ]
        if len(diffs) == len(group) == 1:
            return diffs[0]

        def others_match(label_diff: LabelDiff, labels: Labels) -> bool:
            return len(group) > 1 and any(
                self.cache.selects(selection, label_diff, labels) for selection in group
            )

        lost = {id(r): r for diff in diffs for r in diff.lost if not others_match(r, r.after)}
        gained = {id(r): r for diff in diffs for r in diff.gained if not others_match(r, r.before)}
        return MatchDiff(lost.values(), gained.values())

    def _diffs(self, selection: Selection, parts: Mapping[str | None, Part]) -> Iterator[MatchDiff]:
        """Yield what the selection stops and starts matching, for each namespace in its scope."""
        scope = selection.scope
        namespaces = parts if scope.selector != NOTHING else [n for n in (*scope.names, None) if n in parts]
        for namespace in namespaces:
            part = parts[namespace]
            diff = (
                part.diff(selection.selector)
                if selection.is_parsed
                else _all_that_may_differ(selection, part)
            )
            if diff and selection.selector_field.target_condition:
                diff = diff.where(
                    lambda r: (
                        selection.may_select(r.body)
                        or selection.may_select(replaced(r.body, r.field, r.after))
                    )
                )
            if diff and self.cache.is_in(scope, namespace):
                yield diff


def _all_that_may_differ(selection: Selection, part: Part) -> MatchDiff:
    """Return the objects with an edit to a key that a selector mentions, as if they stopped matching.

    This is for a selector in an expression language that the plugin cannot evaluate.
    """
    return MatchDiff(label_diff for label_diff in part if selection.selector.reads(label_diff.edits))


def _selecting(picked: str, cache: ObjectCache) -> Iterator[tuple[str, bool]]:
    """Yield each type that can select the type `picked`, and whether it can do so from another namespace."""
    for type_ in sorted(cache.types):
        selector_fields = [
            field for field in selector_fields_of(type_) if field.selects in (picked, ANY_KIND)
        ]
        by_schema, is_far = cache.schema_of(type_).reach(type_.partition(".")[2], picked, cache.types)
        if selector_fields or by_schema:
            # Affinities into other namespaces are ignored, since finding them means listing all workloads.
            is_near = all(
                field.scope is own_namespace or field.message.code == "scheduling"
                for field in selector_fields
            )
            yield type_, is_far or not is_near
