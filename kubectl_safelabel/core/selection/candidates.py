"""The objects that a selector could match, whether or not the run edits them."""

import functools
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, controller_of, labels_at
from kubectl_safelabel.core.selection.dialects import NAME_LABEL
from kubectl_safelabel.core.selection.label_diffs import EditedLabels, LabelDiff, LabelIndex
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_current, is_live, is_template_pod
from kubectl_safelabel.core.selection.selections import Selection, namespaces_to_list, selected_type
from kubectl_safelabel.core.selection.selector_fields import UNKNOWN_KIND
from kubectl_safelabel.core.selection.shapes import is_related


class Candidates:
    """An index of all objects by type, with the run's edits applied. Pod templates count as pods."""

    def __init__(self, cache: ObjectCache, edited: EditedLabels) -> None:
        self._cache, self._edited = cache, edited
        self.index = functools.cache(lambda type_, namespace: LabelIndex(self._all(type_, namespace)))

    def near(self, selection: Selection) -> list[LabelDiff]:
        """Return the objects that the selector may match. The caller must still test each object.

        For a selector of no known kind, these are pods, Services and the other kinds of its own add-on.
        """
        types = [selected_type(selection)]
        if types == [UNKNOWN_KIND]:
            related = (type_ for type_ in self._cache.types if is_related(selection.ref.group, type_))
            types = ["Pod", "Service", *sorted(set(related) - {selection.ref.type})]
        indexes = (
            self.index(type_, namespace)
            for type_ in types
            for namespace in namespaces_to_list(selection, type_)
        )
        return [target for index in indexes for target in index.near(selection.selector)]

    def _all(self, type_: str, namespace: str | None) -> Iterator[LabelDiff]:
        """Yield the labels of each live object of a type and, for pods, of top-level workload templates."""
        bodies = self._cache.all(type_, namespace, whole=type_ == "Pod")
        for body in bodies:
            if is_live(body) and not is_template_pod(body):
                yield from self._label_sets(body, OWN_LABELS)
        if type_ != "Pod":
            return
        for workload, field in TEMPLATE_FIELDS.items():
            for body in self._cache.all(workload, namespace):
                if is_current(body) and not controller_of(body):
                    yield from self._label_sets(body, field)

    def _label_sets(self, body: Json, field: str) -> Iterator[LabelDiff]:
        """Yield the field's labels with the run's edits, as written and as a controller adds to them."""
        ref, labels = Ref.of(body), labels_at(body, field)
        if ref.kind == "Namespace":  # The server adds this label, which a manifest need not have.
            labels = {NAME_LABEL: ref.name} | labels
        yield (written := self._edited.get((ref.uid, field)) or LabelDiff(ref, body, field, labels, labels))
        yield from self._cache.as_controllers_label(written)
