"""The Pod Security Standards, applied to pod templates because the server checks only pods that exist."""

from typing import Any

from kubectl_safelabel.core.objects import Json, dig, list_at

LEVELS = ("privileged", "baseline", "restricted")

_BASELINE_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_RESTRICTED_VOLUMES = {
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
}


def violations(spec: Json, level: str) -> list[str]:
    """Return the names of the controls that a pod spec fails at this level.

    SELinux, AppArmor, sysctls and the hosts of probes are not checked.
    """
    containers = [*list_at(spec, "containers"), *list_at(spec, "initContainers")]
    volumes = [volume for volume in list_at(spec, "volumes") if isinstance(volume, dict)]

    def each(setting: str) -> list[Any]:
        """Return a securityContext setting for each container, falling back to the pod's setting."""
        own = (dig(container, f"securityContext.{setting}") for container in containers)
        return [dig(spec, f"securityContext.{setting}") if value is None else value for value in own]

    added = {str(name) for names in each("capabilities.add") for name in names or ()}
    failed = {
        "host namespaces": any(map(spec.get, ("hostNetwork", "hostPID", "hostIPC"))),
        "privileged": any(each("privileged")),
        "capabilities": added - _BASELINE_CAPABILITIES,
        "hostPath volumes": any("hostPath" in volume for volume in volumes),
        "hostPort": any(
            dig(port, "hostPort") for container in containers for port in list_at(container, "ports")
        ),
        "seccompProfile": "Unconfined" in each("seccompProfile.type"),
    }
    if level == "restricted":
        failed |= {
            "volume types": any(volume.keys() - _RESTRICTED_VOLUMES for volume in volumes),
            "runAsNonRoot": not all(each("runAsNonRoot")) or 0 in each("runAsUser"),
        }
    if level == "restricted" and dig(spec, "os.name") != "windows":
        failed |= {
            "allowPrivilegeEscalation": any(value is not False for value in each("allowPrivilegeEscalation")),
            "capabilities": added - {"NET_BIND_SERVICE"}
            or any("ALL" not in (drop or ()) for drop in each("capabilities.drop")),
            "seccompProfile": any(
                value not in ("RuntimeDefault", "Localhost") for value in each("seccompProfile.type")
            ),
        }
    return [control for control, fails in failed.items() if fails and level != "privileged"]
