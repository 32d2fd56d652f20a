"""What we know about each kind of object. A new kind is a new row."""

from typing import NamedTuple

from kubectl_safelabel.core.syntax import DNS_LABEL, DNS_SUBDOMAIN, Rule


class Kind(NamedTuple):
    group: str
    name: str
    words: str = ""  # What else kubectl calls it, beside its name and that name with an "s".
    names: Rule | None = DNS_SUBDOMAIN  # None takes anything that fits in a URL, capitals included.


RBAC = "rbac.authorization.k8s.io"

_ROWS = (
    Kind("", "ConfigMap", "cm"),
    Kind("", "Namespace", "ns", DNS_LABEL),
    Kind("", "Node", "no"),
    Kind("", "PersistentVolume", "pv"),
    Kind("", "PersistentVolumeClaim", "pvc"),
    Kind("", "Pod", "po"),
    Kind("", "Secret"),
    Kind("", "Service", "svc", DNS_LABEL),
    Kind("", "ServiceAccount", "sa"),
    Kind("apps", "DaemonSet", "ds"),
    Kind("apps", "Deployment", "deploy"),
    Kind("apps", "ReplicaSet", "rs"),
    Kind("apps", "StatefulSet", "sts", DNS_LABEL),
    Kind("batch", "CronJob", "cj", DNS_SUBDOMAIN._replace(longest=52)),
    Kind("batch", "Job"),
    Kind(RBAC, "ClusterRole", names=None),
    Kind(RBAC, "ClusterRoleBinding", names=None),
    Kind(RBAC, "Role", names=None),
    Kind(RBAC, "RoleBinding", names=None),
)

KINDS = {(kind.group, kind.name): kind for kind in _ROWS}


def kind_called(word: str) -> Kind | None:
    """The kind that a typed word most likely means, for when there is no cluster to ask."""
    name, _, group = word.lower().partition(".")
    for kind in _ROWS:
        words = (kind.name.lower(), f"{kind.name.lower()}s", *kind.words.split())
        if name in words and kind.group.startswith(group):
            return kind
    return None
