"""The labels that controllers add to the pods they make, and which are therefore in no manifest."""

from collections.abc import Callable
from typing import NamedTuple

REVISION_HASH = "controller-revision-hash"
POD_NAME = "statefulset.kubernetes.io/pod-name"


class ControllerLabel(NamedTuple):
    """A label key that a workload's controller adds to its pods."""

    kinds: tuple[str, ...]  # The kinds of workload whose pods get the label.
    is_revision: bool = False  # Whether each rollout changes the value. If not, a replacement pod keeps it.
    # Extracts the workload's name from a value, if the value holds it.
    workload_name: Callable[[str], str] | None = None


def _without_suffix(value: str) -> str:
    return value.rpartition("-")[0]


_JOBS = ("Job", "CronJob")

CONTROLLER_LABELS = {
    REVISION_HASH: ControllerLabel(("StatefulSet", "DaemonSet"), is_revision=True),
    "pod-template-generation": ControllerLabel(("DaemonSet",), is_revision=True),
    "pod-template-hash": ControllerLabel(("Deployment",), is_revision=True),
    "rollouts-pod-template-hash": ControllerLabel(("Rollout",), is_revision=True),
    "deployment": ControllerLabel(("DeploymentConfig",), is_revision=True, workload_name=_without_suffix),
    "deploymentconfig": ControllerLabel(("DeploymentConfig",), workload_name=str),
    POD_NAME: ControllerLabel(("StatefulSet",), workload_name=_without_suffix),
    "apps.kubernetes.io/pod-index": ControllerLabel(("StatefulSet",)),
    "batch.kubernetes.io/job-completion-index": ControllerLabel(_JOBS),
    "batch.kubernetes.io/job-name": ControllerLabel(("Job",), workload_name=str),
    "job-name": ControllerLabel(("Job",), workload_name=str),
    "batch.kubernetes.io/controller-uid": ControllerLabel(_JOBS),
    "controller-uid": ControllerLabel(_JOBS),
}
REVISION_KEYS = {key for key, row in CONTROLLER_LABELS.items() if row.is_revision}


def added_to(kind: str, labels: dict[str, str]) -> dict[str, ControllerLabel]:
    """Return the keys among these labels that the controller of this kind of workload adds."""
    return {key: row for key in labels if (row := CONTROLLER_LABELS.get(key)) and kind in row.kinds}
