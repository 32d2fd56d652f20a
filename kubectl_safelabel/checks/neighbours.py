"""The objects around those that are checked, which the state rules hold each selector against."""

from collections.abc import Callable, Collection, Iterator, Sequence

from kubectl_safelabel.checks.check_findings import has_placeholder, is_allowed_by
from kubectl_safelabel.core.kinds.known_kinds import is_built_in
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, WORKLOAD_KINDS
from kubectl_safelabel.core.labels.controller_labels import CONTROLLER_LABELS
from kubectl_safelabel.core.objects import Json, Labels, Ref, controller_of, dig, type_in
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.selection.candidates import Candidates
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.selections import (
    Selection,
    main_selector,
    selected_type,
    selections,
    selector_fields_of,
)
from kubectl_safelabel.core.selection.selector_fields import SelectorField
from kubectl_safelabel.core.selection.selectors import Requirement, Selector


class Neighbours:
    """The objects that are checked, and all the others in the same files or cluster."""

    def __init__(
        self,
        checked: Sequence[Json],
        cache: ObjectCache,
        options: Options,
        keys: Collection[str] | None = None,
        new: Sequence[Json] = (),
    ) -> None:
        """With `keys`, only selectors that read one of those are checked. `new` objects do not exist yet."""
        self.checked, self.cache, self.candidates = checked, cache, Candidates(cache, {})
        self.is_cluster, self.has_manifests = options.sees_cluster, not options.rules.on_cluster
        # A cluster shows all that there is, unless an operator is about to make more.
        self.is_whole = self.is_cluster and all(is_built_in(Ref.of(body).group) for body in new)
        self.wants_notes = bool(options.verbosity) or "unmatched-selector" in options.gates.fail_on
        self._keys = keys
        self._by_type: dict[str, list[Json]] = {}
        for body in checked:
            self._by_type.setdefault(type_in(body), []).append(body)
        self.types = self._by_type.keys()
        self._by_uid = {body["metadata"].get("uid"): body for body in checked}

    def selections(
        self, types: Callable[[str], bool] = bool, fields: Callable[[SelectorField], bool] | None = None
    ) -> list[Selection]:
        """Return the selectors to check in these types and fields, except those that repeat a workload's."""
        bodies = (
            body
            for body in self.checked_of(
                [type_ for type_ in self.types if selector_fields_of(type_) and types(type_)]
            )
            if dig(controller_of(body), "kind") not in WORKLOAD_KINDS
        )
        found = (selection for body in bodies for selection in selections(body, only=fields))
        return [
            selection for selection in found if self._keys is None or selection.selector.reads(self._keys)
        ]

    def with_waiver(self, fault: Effect) -> Effect:
        """Return the fault, marked as allowed if its object's annotation names its code."""
        body = self.checked_body(fault.entries[0].object) or {}
        return fault._replace(is_annotated=is_allowed_by(body, fault.code))

    def checked_body(self, ref: Ref) -> Json | None:
        """Return the object, if it is among those that are checked."""
        return self._by_uid.get(ref.uid)

    def checked_of(self, types: Collection[str]) -> list[Json]:
        """Return the checked objects that have one of these types."""
        return [body for type_, bodies in self._by_type.items() if type_ in types for body in bodies]

    def sharing_a_namespace(self, types: Collection[str], bodies: list[Json]) -> Collection[Json]:
        """Return all the objects of these types that may be in a namespace with one of the bodies."""
        namespaces = dict.fromkeys(body["metadata"].get("namespace") for body in bodies)
        if None in namespaces:
            namespaces = {None: None}
        lists = (self.cache.all(type_, namespace) for namespace in namespaces for type_ in types)
        return {id(body): body for found in lists for body in found}.values()

    def folder_of(self, ref: Ref) -> str:
        return self.cache.folders.get(ref.uid, "")

    def are_together(self, one: Ref, other: Ref) -> bool:
        """Return True if two objects are deployed to one namespace, as far as their manifests show.

        Folders may hold alternatives.
        """
        if one.namespace and other.namespace and one.namespace != other.namespace:
            return False
        return self.folder_of(one) == self.folder_of(other) or bool(one.namespace and other.namespace)

    def certain_requirements(self, selector: Selector) -> list[Requirement]:
        """Return the requirements that no placeholder or controller could satisfy later."""
        return [
            requirement
            for requirement in selector.requirements
            if requirement.key not in CONTROLLER_LABELS
            and not any(map(has_placeholder, (requirement.key, *requirement.values)))
        ]

    def matches_nothing(self, selection: Selection) -> bool:
        """Return True if the selector matches no object, even with the labels that may be added later."""
        if any(self.matching(selection)) or not self._could_list(selected_type(selection)):
            return False
        certain = tuple(self.certain_requirements(selection.selector))
        return bool(certain) and not any(self.matching(selection._replace(selector=Selector((certain,)))))

    def _could_list(self, type_: str) -> bool:
        """Return False if a list that may hold matches of this type could not be read."""
        makers = [maker for maker in TEMPLATE_FIELDS if maker != "PodTemplate"] if type_ == "Pod" else []
        narrowed = {request.type for request in self.cache.lists}
        return not any(
            request.type in (type_, *makers) and (request.field or request.type not in narrowed)
            for request in self.cache.unread
        )

    def matching(self, selection: Selection) -> Iterator[LabelDiff]:
        """Yield what the selector matches. A namespace's labels may not be known, so they are not tested."""
        near = self.candidates.near(selection)
        return (target for target in near if selection.selector.matches(target.before))

    def pods_of(self, body: Json, with_owned: bool = False) -> list[LabelDiff]:
        """Return the pod templates and the pods that an object's main selector matches, each once."""
        ref, selector = Ref.of(body), main_selector(body)
        pods = {
            pod.ref: pod
            for pod in self.candidates.index("Pod", ref.namespace).near(selector)
            if selector.matches(pod.before)
            and self.are_together(ref, pod.ref)
            and (with_owned or not controller_of(pod.body))
        }
        return list(pods.values())


def has_placeholders(labels: Labels) -> bool:
    """Return True if a key or a value is yet to be filled in."""
    return any(map(has_placeholder, (*labels, *labels.values())))
