"""The pods of one namespace, as they are and as a run will leave them."""

import functools
import itertools
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.labels.controller_labels import POD_NAME, REVISION_KEYS
from kubectl_safelabel.core.objects import Json, controller_of, dig, labels_at
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex, MatchDiff
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_live, is_template_pod
from kubectl_safelabel.core.selection.selections import main_selector
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.selection.workloads import is_run_by, is_updated_by, successor_labels


class NamespacePods:
    """The pods and pod templates of one namespace, with their labels before and after the run."""

    def __init__(self, namespace: str | None, label_diffs: list[LabelDiff], cache: ObjectCache) -> None:
        self.namespace, self.cache = namespace, cache
        self.edited = LabelIndex(label_diff for label_diff in label_diffs if not label_diff.is_template)
        self._templates = LabelIndex(label_diff for label_diff in label_diffs if label_diff.is_template)
        self.rolling = [template for template in self._templates if rolls_out(template.body)]

    def __iter__(self) -> Iterator[LabelDiff]:
        return itertools.chain(self.edited, self._templates)

    @property
    def changed_keys(self) -> set[str]:
        """Return the label keys that change, including keys added to pods by hand, which a rollout drops."""
        keys = self.edited.changed_keys | self._templates.changed_keys
        if self.rolling and any(map(_may_differ_from_template, self.cache.all("Pod", self.namespace))):
            keys |= self.live.changed_keys
        return keys

    def diff(self, selector: Selector) -> MatchDiff:
        """Return the live pods and the templates that the selector stops and starts matching."""
        future = self._templates.diff(selector)
        if not (self.rolling or self.edited.diff(selector)):
            return future
        present = self.live.diff(selector)
        return MatchDiff(future.lost + present.lost, future.gained + present.gained) if future else present

    @functools.cached_property
    def live(self) -> LabelIndex:
        """Return every pod that has not ended.

        If a rollout will replace a pod, its labels after the run are those of its replacement.
        """
        # A pod keeps its status only if it was listed. Counting only the edited pods gives a false total.
        pods = {
            pod.ref: pod._replace(body={key: pod.body[key] for key in ("apiVersion", "kind", "metadata")})
            for pod in self.edited
        }
        for present in map(LabelDiff.unchanged, self.cache.all("Pod", self.namespace)):
            pods[present.ref] = pods.get(present.ref, present)._replace(body=present.body)
        index = LabelIndex(pods.values())
        for template in self.rolling:
            for pod in index.near(main_selector(template.body)):
                if is_template_pod(pod.body) and pod.before != template.before:
                    continue  # The pod stands for this template with other labels from its controller.
                if is_run_by(template.body, pod.body) and is_updated_by(template.body, pod.ref.name):
                    after = successor_labels(pod.before, template)
                    pods[pod.ref] = template._replace(body=pod.body, before=pod.before, after=after)
        return LabelIndex(pod for pod in pods.values() if is_live(pod.body))


def _may_differ_from_template(pod: Json) -> bool:
    """Return True if a rollout could change a label of the pod that its template does not have."""
    return not is_template_pod(pod) or not REVISION_KEYS.isdisjoint(labels_at(pod))


def with_name_restored(pod: LabelDiff) -> LabelDiff:
    """Return the diff with the pod-name label put back, if the pod belongs to a StatefulSet.

    The StatefulSet restores that label at once, so a selector that uses it loses the pod only briefly.
    """
    if (
        POD_NAME in pod.edits
        and not pod.is_template
        and dig(controller_of(pod.body), "kind") == "StatefulSet"
    ):
        return pod._replace(after=pod.after | {POD_NAME: pod.ref.name})
    return pod
