"""The objects around those that are checked, which the state rules hold each selector against."""

from collections.abc import Collection, Iterator, Sequence

from kubectl_safelabel.checks.check_findings import has_placeholder
from kubectl_safelabel.core.objects import Json, Labels, Ref, controller_of, type_in
from kubectl_safelabel.core.selection.candidates import Candidates
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.selections import Selection, main_selector
from kubectl_safelabel.core.selection.selectors import Requirement, Selector


class Neighbours:
    """The objects that are checked, and all the others in the same files or cluster."""

    def __init__(self, checked: Sequence[Json], cache: ObjectCache) -> None:
        self.checked, self.cache, self.candidates = checked, cache, Candidates(cache, {})
        self._by_type: dict[str, list[Json]] = {}
        for body in checked:
            self._by_type.setdefault(type_in(body), []).append(body)
        self._by_uid = {body["metadata"].get("uid"): body for body in checked}

    def checked_body(self, ref: Ref) -> Json | None:
        """Return the object, if it is among those that are checked."""
        return self._by_uid.get(ref.uid)

    def checked_of(self, types: Collection[str]) -> list[Json]:
        """Return the checked objects that have one of these types."""
        return [body for type_, bodies in self._by_type.items() if type_ in types for body in bodies]

    def sharing_a_namespace(self, types: Collection[str], bodies: list[Json]) -> Collection[Json]:
        """Return all the objects of these types that may be in a namespace with one of the bodies."""
        namespaces = dict.fromkeys(body["metadata"].get("namespace") for body in bodies)
        lists = (
            self.cache.all(type_, namespace)
            for namespace in ([None] if None in namespaces else namespaces)
            for type_ in types
        )
        return {id(body): body for found in lists for body in found}.values()

    def folder_of(self, ref: Ref) -> str:
        return self.cache.folders.get(ref.uid, "")

    def are_together(self, one: Ref, other: Ref) -> bool:
        """Return True if two objects are deployed to one namespace, as far as their manifests show.

        Folders may hold alternatives, or get different labels from kustomize.
        """
        if one.namespace and other.namespace and one.namespace != other.namespace:
            return False
        share_a_namespace = bool(one.namespace and other.namespace)
        return self.folder_of(one) == self.folder_of(other) or (
            share_a_namespace and not self.cache.deployed_labels.added_keys
        )

    def certain_requirements(self, selector: Selector) -> list[Requirement]:
        """Return the requirements that no placeholder, kustomization or controller could satisfy later."""
        return [
            requirement
            for requirement in selector.requirements
            if not self.cache.deployed_labels.may_satisfy(requirement)
            and not any(map(has_placeholder, (requirement.key, *requirement.values)))
        ]

    def matches_nothing(self, selection: Selection) -> bool:
        """Return True if the selector matches no object, even with the labels that may be added later."""
        if any(self.matching(selection)):
            return False
        certain = tuple(self.certain_requirements(selection.selector))
        return bool(certain) and not any(self.matching(selection._replace(selector=Selector((certain,)))))

    def matching(self, selection: Selection) -> Iterator[LabelDiff]:
        """Yield what the selector matches. A namespace's labels may not be known, so they are not tested."""
        near = self.candidates.near(selection)
        return (target for target in near if selection.selector.matches(target.before))

    def pods_of(self, body: Json) -> list[LabelDiff]:
        """Return the pod templates and bare pods that an object's main selector matches, each once."""
        ref, selector = Ref.of(body), main_selector(body)
        pods = {
            pod.ref: pod
            for pod in self.candidates.index("Pod", ref.namespace).near(selector)
            if selector.matches(pod.before)
            and self.are_together(ref, pod.ref)
            and not controller_of(pod.body)
        }
        return list(pods.values())


def has_placeholders(labels: Labels) -> bool:
    """Return True if a key or a value is yet to be filled in."""
    return any(map(has_placeholder, (*labels, *labels.values())))
