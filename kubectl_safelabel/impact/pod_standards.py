"""The Pod Security Standards, applied to pod templates because the server checks only pods that exist.

A dry run cannot replace this copy, because admission uses the level that the namespace has stored.
`tests/e2e/test_pod_standards.py` compares the copy with the real server.
"""

import re
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import Json, Labels, dig, labels_at, list_at, texts_at

LEVEL_KEY = "pod-security.kubernetes.io/enforce"
VERSION_KEY = f"{LEVEL_KEY}-version"
_LEVELS = ("privileged", "baseline", "restricted")
# The minor version of Kubernetes that "latest" is taken to mean. It is that of the server in the tests.
_LATEST = 34

_BASELINE_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_RESTRICTED_VOLUMES = {
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"),
    *("projected", "secret"),
}
# These two tables give each value with the minor version of Kubernetes that first allowed it.
_SELINUX_TYPES = {
    "": 0,
    "container_t": 0,
    "container_init_t": 0,
    "container_kvm_t": 0,
    "container_engine_t": 31,
}
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
}
_CONFINED = ("RuntimeDefault", "Localhost")
_APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"
_SECCOMP_ANNOTATIONS = (
    "seccomp.security.alpha.kubernetes.io/pod",
    "container.seccomp.security.alpha.kubernetes.io/",
)
_HANDLERS = ("livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop")


class Standard(NamedTuple):
    """A Pod Security level, as one minor version of Kubernetes defines it."""

    level: str
    minor: int

    @classmethod
    def enforced_by(cls, labels: Labels) -> "Standard":
        """Return the standard that a namespace with these labels enforces."""
        pinned = re.fullmatch(r"v1\.([0-9]{1,9})", str(labels.get(VERSION_KEY)))
        return cls(labels.get(LEVEL_KEY, "privileged"), int(pinned[1]) if pinned else _LATEST)

    def may_refuse_more_than(self, other: "Standard") -> bool:
        """Return True if this standard could refuse a pod that the other one admits."""
        if self.level not in _LEVELS[1:] or other.level not in _LEVELS:
            return False
        return _LEVELS.index(self.level) > _LEVELS.index(other.level) or self.minor != other.minor


class _Pod:
    """The parts of a pod template that the controls read."""

    def __init__(self, template: Json) -> None:
        self.spec = dig(template, "spec")
        self.annotations = labels_at(template, "metadata.annotations")
        self.containers = [*list_at(self.spec, "containers"), *list_at(self.spec, "initContainers")]
        # A volume's other fields each name a type of source. One that is null counts as absent.
        self.volume_types = {
            field
            for volume in list_at(self.spec, "volumes")
            if isinstance(volume, dict)
            for field, source in volume.items()
            if field != "name" and source is not None
        }
        self.added_capabilities = {
            name
            for container in self.containers
            for name in texts_at(container, "securityContext.capabilities.add")
        }

    def of_containers(self, setting: str) -> list[Any]:
        """Return each container's value of a securityContext setting, or None where it has none."""
        return [dig(container, f"securityContext.{setting}") for container in self.containers]

    def written(self, setting: str) -> list[Any]:
        """Return every value of a securityContext setting, even the pod's if all containers override it."""
        values = (dig(self.spec, f"securityContext.{setting}"), *self.of_containers(setting))
        return [value for value in values if value is not None]

    def always_sets(self, setting: str, allowed: tuple[object, ...]) -> bool:
        """Return True if each container has or inherits this setting, and all its values are allowed."""
        is_inherited = dig(self.spec, f"securityContext.{setting}") is not None
        is_set = is_inherited or None not in self.of_containers(setting)
        return is_set and all(value in allowed for value in self.written(setting))

    def annotated(self, prefixes: str | tuple[str, ...]) -> list[str]:
        """Return the values of the annotations whose keys start with one of the prefixes."""
        return [str(value or "") for key, value in self.annotations.items() if key.startswith(prefixes)]


def violations(template: Json, standard: Standard) -> list[str]:
    """Return the names of the controls that the pods of a template fail under this standard."""
    if standard.level == "privileged":
        return []
    pod = _Pod(template)
    failed = _baseline(pod, standard.minor)
    if standard.level == "restricted":
        failed |= _restricted(pod, standard.minor)
    return [control for control, fails in failed.items() if fails]


def _baseline(pod: _Pod, minor: int) -> dict[str, object]:
    """Return each control of the baseline level, with a true value if the pod fails it."""
    ports = [port for container in pod.containers for port in list_at(container, "ports")]
    sysctls = [dig(sysctl, "name") for sysctl in list_at(pod.spec, "securityContext.sysctls")]
    hosts = [
        dig(container, f"{handler}.{action}.host")
        for container in pod.containers
        for handler in _HANDLERS
        for action in ("httpGet", "tcpSocket")
    ]
    return {
        "host namespaces": any(dig(pod.spec, field) for field in ("hostNetwork", "hostPID", "hostIPC")),
        "privileged": any(pod.of_containers("privileged")),
        "hostProcess": any(pod.written("windowsOptions.hostProcess")),
        "capabilities": pod.added_capabilities - _BASELINE_CAPABILITIES,
        "hostPath volumes": "hostPath" in pod.volume_types,
        # On the host's network, the server makes each containerPort a hostPort.
        "hostPort": any(dig(port, "hostPort") or dig(pod.spec, "hostNetwork") for port in ports),
        "probe or lifecycle host": minor >= 34 and any(hosts),
        "AppArmor": _lifts_apparmor(pod),
        "seLinuxOptions": any(pod.written("seLinuxOptions.user") + pod.written("seLinuxOptions.role"))
        or _any_outside(pod.written("seLinuxOptions.type"), _SELINUX_TYPES, minor),
        "procMount": _unmasks_proc(pod) and not _is_excused_by_user_namespace(pod, minor),
        "seccompProfile": _lifts_seccomp(pod, minor),
        "sysctls": _any_outside(sysctls, _SYSCTLS, minor),
    }


def _restricted(pod: _Pod, minor: int) -> dict[str, object]:
    """Return each control that `restricted` adds or replaces, with a true value if the pod fails it."""
    failed: dict[str, object] = {
        "volume types": pod.volume_types - _RESTRICTED_VOLUMES,
        "procMount": _unmasks_proc(pod),
    }
    if not _is_excused_by_user_namespace(pod, minor):
        failed["runAsNonRoot"] = not pod.always_sets("runAsNonRoot", (True,))
        failed["runAsUser"] = minor >= 23 and 0 in pod.written("runAsUser")
    if minor >= 25 and dig(pod.spec, "os.name") == "windows":  # The other settings exist only on Linux.
        return failed
    if minor >= 8:
        escalates = pod.of_containers("allowPrivilegeEscalation")
        failed["allowPrivilegeEscalation"] = any(value is not False for value in escalates)
    if minor >= 19:
        failed["seccompProfile"] = not pod.always_sets("seccompProfile.type", _CONFINED)
    if minor >= 22:
        failed["capabilities"] = pod.added_capabilities - {"NET_BIND_SERVICE"} or any(
            "ALL" not in texts_at(container, "securityContext.capabilities.drop")
            for container in pod.containers
        )
    return failed


def _any_outside(values: list[Any], allowed_since: dict[str, int], minor: int) -> bool:
    """Return True if this minor version of Kubernetes does not allow one of the values."""
    allowed = [value for value, since in allowed_since.items() if since <= minor]
    return any(value not in allowed for value in values)


def _lifts_apparmor(pod: _Pod) -> bool:
    """Return True if a field or an annotation asks for no AppArmor profile."""
    return any(value not in _CONFINED for value in pod.written("appArmorProfile.type")) or any(
        not re.fullmatch("|runtime/default|localhost/.*", value)
        for value in pod.annotated(_APPARMOR_ANNOTATION)
    )


def _lifts_seccomp(pod: _Pod, minor: int) -> bool:
    """Return True if the pod asks for no seccomp profile. Before Kubernetes 1.19, annotations did that."""
    if minor >= 19:
        return any(value not in _CONFINED for value in pod.written("seccompProfile.type"))
    return any(
        not re.fullmatch("(runtime|docker)/default|localhost/.*", value)
        for value in pod.annotated(_SECCOMP_ANNOTATIONS)
    )


def _unmasks_proc(pod: _Pod) -> bool:
    return any(value not in (None, "Default") for value in pod.of_containers("procMount"))


def _is_excused_by_user_namespace(pod: _Pod, minor: int) -> bool:
    """Return True if the pod may be root, because root in its user namespace is not root on the node."""
    return minor >= 35 and dig(pod.spec, "hostUsers") is False
