"""The plugin's copy of the Pod Security Standards, compared with the real server's admission."""

import copy
import random
import re

import pytest

from kubectl_safelabel.core.objects import replaced
from kubectl_safelabel.impact.pod_standards import LEVEL_KEY, VERSION_KEY, Standard, violations
from scripts import controlplane
from tests.support.kube import eventually

LOCKED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
RESTRICTED = {
    "metadata": {"name": "p"},
    "spec": {
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{"name": "a", "image": "i", "securityContext": LOCKED}],
        "initContainers": [{"name": "b", "image": "i", "restartPolicy": "Always", "securityContext": LOCKED}],
    },
}
CONTAINERS = ("spec.containers[0]", "spec.initContainers[0]")
PROFILES = [
    None,
    {"type": "RuntimeDefault"},
    {"type": "Unconfined"},
    {"type": "Localhost", "localhostProfile": "p"},
]
SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t", "spc_t")
SYSCTLS = (
    "kernel.shm_rmid_forced kernel.msgmax net.core.somaxconn net/ipv4/tcp_syncookies"
    " net.ipv4.ip_local_port_range net.ipv4.ip_unprivileged_port_start net.ipv4.ping_group_range"
    " net.ipv4.tcp_syncookies net.ipv4.ip_local_reserved_ports net.ipv4.tcp_fin_timeout"
    " net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time"
    " net.ipv4.tcp_rmem net.ipv4.tcp_wmem"
)
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
VOLUMES = [
    {},
    {"emptyDir": {}, "hostPath": None},
    {"hostPath": {"path": "/"}},
    {"nfs": {"server": "s", "path": "/"}},
    {"gitRepo": {"repository": "r"}},
    {"configMap": {"name": "c"}},
    {"secret": {"secretName": "s"}},
    {"csi": {"driver": "d"}},
    {"downwardAPI": {}},
    {"projected": {}},
    {"persistentVolumeClaim": {"claimName": "c"}},
    {"ephemeral": {"volumeClaimTemplate": {"spec": CLAIM}}},
]
IN_ANY_CONTEXT = {
    "runAsNonRoot": [None, True, False],
    "runAsUser": [0, 1000],
    "runAsGroup": [0],
    "seccompProfile": PROFILES,
    "appArmorProfile": PROFILES,
    "seLinuxOptions": [{"user": "u"}, {"role": "r"}, {"level": "s0"}, *({"type": t} for t in SELINUX_TYPES)],
    "windowsOptions": [{"hostProcess": False}],
}
ACTIONS = [{action: {"port": 80, "host": host}} for action in ("httpGet", "tcpSocket") for host in ("", "h")]
IN_A_CONTAINER = {
    "securityContext": [None],
    "securityContext.allowPrivilegeEscalation": [None, True],
    "securityContext.privileged": [False],
    "securityContext.procMount": ["Default"],
    "securityContext.capabilities.drop": [None, ["all"], ["NET_RAW", "ALL"]],
    "securityContext.capabilities.add": [
        [],
        ["NET_BIND_SERVICE"],
        ["CHOWN"],
        ["NET_RAW"],
        ["CAP_CHOWN"],
        ["ALL"],
    ],
    "ports": [[{"containerPort": 80, "hostPort": port}] for port in (0, 80)],
    **dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), ACTIONS),
    **dict.fromkeys(("lifecycle.postStart", "lifecycle.preStop"), ACTIONS),
    **{f"securityContext.{name}": values for name, values in IN_ANY_CONTEXT.items()},
}
IN_A_POD = {
    **{f"spec.{name}": [True, False] for name in ("hostNetwork", "hostPID", "hostIPC", "hostUsers")},
    "spec.os.name": ["linux"],
    "spec.securityContext": [None],
    "spec.securityContext.sysctls": [[{"name": name, "value": "1"}] for name in SYSCTLS.split()],
    "spec.volumes": [[{"name": "v", **volume}] for volume in VOLUMES],
    "metadata.annotations": [
        {key: value}
        for key in (
            "container.apparmor.security.beta.kubernetes.io/a",
            "container.seccomp.security.alpha.kubernetes.io/a",
            "seccomp.security.alpha.kubernetes.io/pod",
        )
        for value in ("unconfined", "runtime/default", "localhost/p")
    ],
    **{f"spec.securityContext.{name}": values for name, values in IN_ANY_CONTEXT.items()},
    **{f"{container}.{name}": values for container in CONTAINERS for name, values in IN_A_CONTAINER.items()},
}
NO_LINUX_SETTINGS = {f"{holder}.securityContext": None for holder in ("spec", *CONTAINERS)}
# Each change is a set of fields with their new values. The server accepts some settings only together.
CHANGES = [
    *({field: value} for field, values in IN_A_POD.items() for value in values),
    *({f"{container}.securityContext": {"privileged": True}} for container in CONTAINERS),
    *({f"{c}.securityContext.procMount": "Unmasked", "spec.hostUsers": False} for c in CONTAINERS),
    {"spec.hostUsers": False, "spec.securityContext.runAsNonRoot": None, "spec.securityContext.runAsUser": 0},
    {"spec.hostNetwork": True, "spec.containers[0].ports": [{"containerPort": 80}]},
    {"spec.hostNetwork": True, "spec.securityContext.windowsOptions.hostProcess": True},
    NO_LINUX_SETTINGS | {"metadata.annotations": {"seccomp.security.alpha.kubernetes.io/pod": "unconfined"}},
    NO_LINUX_SETTINGS | {"spec.os.name": "windows"},
    NO_LINUX_SETTINGS | {"spec.os.name": "windows", "spec.securityContext.runAsNonRoot": True},
    *(
        {f"spec.securityContext.{name}": of_pod} | {f"{c}.securityContext.{name}": good for c in CONTAINERS}
        for name, good in (("runAsNonRoot", True), ("runAsUser", 1000), ("seccompProfile", PROFILES[1]))
        for of_pod in IN_ANY_CONTEXT[name]
    ),
]
# The plugin's name for each control, with the server's words for it.
CONTROLS = {
    "host namespaces": "host namespaces",
    "privileged": "privileged",
    "hostProcess": "hostProcess",
    "capabilities": "(non-default|unrestricted) capabilities",
    "hostPath volumes": "hostPath volumes",
    "volume types": "restricted volume types",
    "hostPort": "hostPort",
    "probe or lifecycle host": "probe or lifecycle host",
    "AppArmor": "forbidden AppArmor profiles?",
    "seLinuxOptions": "seLinuxOptions",
    "procMount": "procMount",
    "seccompProfile": "seccompProfile",
    "sysctls": "forbidden sysctls",
    "runAsNonRoot": "runAsNonRoot != true",
    "runAsUser": "runAsUser=0",
    "allowPrivilegeEscalation": "allowPrivilegeEscalation != false",
}
# The minor versions on both sides of each change to a level.
VERSIONS = {
    "baseline": (18, 19, 26, 27, 28, 29, 30, 31, 32, 33),
    "restricted": (7, 8, 18, 19, 21, 22, 23, 24, 25),
}


@pytest.fixture(scope="module")
def plane():
    """Replaces the shared server, which refuses privileged containers before admission sees them."""
    with controlplane.running("--allow-privileged") as plane:
        yield plane


def changed(changes):
    template = copy.deepcopy(RESTRICTED)
    for change in changes:
        for field, value in change.items():
            template = replaced(template, field, value)
    return template


def disagreements(kube, labels, templates):
    """Return the templates on which the copy and the server differ, and how many the server could judge."""
    pods = f"/api/v1/namespaces/{kube.new_namespace(labels)}/pods?dryRun=All"
    eventually(lambda: kube.plane.request("POST", pods, changed([{"spec.hostPID": True}])).status == 403)
    differing, judged = [], 0
    for template in templates:
        reply = kube.plane.request("POST", pods, template)
        if reply.status == 422:  # Some changes are not valid together.
            continue
        message = "" if reply.status == 201 else reply.json()["message"]
        assert reply.status == 201 or "violates PodSecurity" in message, message
        expected = {name for name, words in CONTROLS.items() if re.search(rf"{words} \(", message)}
        found = set(violations(template, Standard.enforced_by(labels)))
        if "volume types" in found:  # The server then leaves out the narrower control.
            found.discard("hostPath volumes")
        judged += 1
        if found != expected or bool(found) != bool(message):
            differing.append((template, found, message))
    return differing, judged


@pytest.mark.parametrize("level", ["baseline", "restricted"])
def test_the_copy_names_the_controls_that_the_server_does(kube, level):
    chance = random.Random(1)
    templates = [changed([change]) for change in CHANGES]
    templates += (changed(chance.sample(CHANGES, chance.randint(2, 6))) for _ in range(400))
    differing, judged = disagreements(kube, {LEVEL_KEY: level}, templates)
    assert differing == []
    assert judged > 0.9 * len(templates)


@pytest.mark.parametrize("level", ["baseline", "restricted"])
def test_the_copy_follows_a_pinned_version(kube, level):
    templates = [changed([change]) for change in CHANGES if "initContainers" not in next(iter(change))]
    for version in (f"v1.{minor}" for minor in VERSIONS[level]):
        differing, judged = disagreements(kube, {LEVEL_KEY: level, VERSION_KEY: version}, templates)
        assert differing == [], version
        assert judged > 0.9 * len(templates)
