"""What the benchmark works on. Each set is made once, when it is first asked for."""

import functools
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import yaml

from scripts.controlplane import ControlPlane

_CONTAINER = {
    "name": "main",
    "image": "registry.example.com/shop/web:1.2.3",
    "ports": [{"name": "http", "containerPort": 80}],
    "env": [{"name": f"SETTING_{n}", "value": "production"} for n in range(8)],
    "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
    "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
}
_READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
_ADD_ONS = {
    "machine.openshift.io": "Machine MachineSet",
    "machineconfiguration.openshift.io": "KubeletConfig MachineConfigPool",
    "monitoring.coreos.com": "Alertmanager AlertmanagerConfig PodMonitor Probe Prometheus PrometheusAgent"
    " PrometheusRule ScrapeConfig ServiceMonitor ThanosRuler",
}
# Of 156 real CRDs, these are the ones with a selector that could reach a ConfigMap.
_POLICIES = {
    "argoproj.io": "ApplicationSet Rollout",
    "kyverno.io": "CleanupPolicy ClusterCleanupPolicy ClusterPolicy Policy PolicyException",
    "machine.openshift.io": "ControlPlaneMachineSet",
    "mutations.gatekeeper.sh": "Assign AssignImage AssignMetadata ModifySet",
    "policies.kyverno.io": " ".join(
        f"{scope}{verb}Policy"
        for scope in ("", "Namespaced")
        for verb in ("Deleting", "Generating", "ImageValidating", "Mutating", "Validating")
    ),
    "velero.io": "Schedule",
}
_REPORTS = "wgpolicyk8s.io"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-{n}
  labels:
    app: web-{n}
    tier: front
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web-{n}
  template:
    metadata:
      labels:
        app: web-{n}
    spec:
      containers:
        - name: web
          image: nginx
          ports:
            - containerPort: 80
          env:
            - name: MODE
              value: production
"""


@functools.cache
def configmaps(plane: ControlPlane, count: int) -> str:
    """Their namespace."""
    bodies = ({"metadata": {"name": f"c{n}"}, "data": {"text": "x" * 4096}} for n in range(count))
    return _fill(plane, f"configmaps-{count}", "configmaps", bodies)


@functools.cache
def node(plane: ControlPlane) -> str:
    return plane.call("POST", "/api/v1/nodes", {"metadata": {"name": "far"}})["metadata"]["name"]


@functools.cache
def history(plane: ControlPlane, count: int) -> Path:
    """A state folder with this many copies of a real record, from the last few days."""
    state = plane.folder / f"history-{count}"
    command = f"kubectl safelabel cm c0 -n {configmaps(plane, 1)} history={count} --overwrite".split()
    env = plane.environment(plane.folder) | {"XDG_STATE_HOME": str(state)}
    subprocess.run(command, env=env, capture_output=True, check=True)
    (record,) = state.glob("*/*.json")
    for n in range(1, count + 1):
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(time.time() - 30 * n))
        shutil.copy(record, record.with_name(f"{stamp}.000000Z-{n:08x}.json"))
    record.unlink()
    return state


@functools.cache
def add_ons(plane: ControlPlane) -> str:
    """The namespace of a Service that a ServiceMonitor selects, in a cluster with 14 CRDs."""
    _install(plane, (_crd(group, kind) for group, kinds in _ADD_ONS.items() for kind in kinds.split()))
    service = {"metadata": {"name": "web", "labels": {"app": "web"}}, "spec": {"ports": [{"port": 80}]}}
    namespace = _fill(plane, "add-ons", "services", [service])
    monitor = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "ServiceMonitor",
        "metadata": {"name": "web"},
    }
    spec = {"selector": {"matchLabels": {"app": "web"}}, "endpoints": []}
    plane.call(
        "POST",
        f"/apis/{monitor['apiVersion']}/namespaces/{namespace}/servicemonitors",
        monitor | {"spec": spec},
    )
    return namespace


@functools.cache
def many_add_ons(plane: ControlPlane) -> str:
    """The namespace of one ConfigMap, in a cluster with 156 CRDs."""
    crds = [_crd(group, kind) for group, kinds in _POLICIES.items() for kind in kinds.split()]
    crds += [_crd("monitoring.coreos.com", "ServiceMonitor"), _crd(_REPORTS, "PolicyReport", "v1alpha2")]
    fields = ("podSelector", "nodeSelector", None)
    crds += [
        _crd(f"g{n % 25}.example.com", f"Kind{n}", selector=fields[n % 3]) for n in range(156 - len(crds))
    ]
    _install(plane, crds)
    return configmaps(plane, 1)


@functools.cache
def policy_reports(plane: ControlPlane, count: int) -> str:
    """Their namespace, which has one ConfigMap too."""
    many_add_ons(plane)
    namespace = _fill(plane, "reports", "configmaps", [{"metadata": {"name": "c0"}}])
    report = {"apiVersion": f"{_REPORTS}/v1alpha2", "kind": "PolicyReport"}
    path = f"/apis/{report['apiVersion']}/namespaces/{namespace}/policyreports"
    _send(plane, "POST", ((path, report | {"metadata": {"name": f"r{n}"}}) for n in range(count)))
    return namespace


@functools.cache
def scripts_in_configmaps(plane: ControlPlane, count: int) -> str:
    """Their namespace. Every tenth one mentions the label "app"."""
    texts = (
        "echo the app starts\n" * 100 + "kubectl get pods -l app=web\n" * (n % 10 == 0) for n in range(count)
    )
    bodies = ({"metadata": {"name": f"c{n}"}, "data": {"run.sh": text}} for n, text in enumerate(texts))
    return _fill(plane, f"scripts-{count}", "configmaps", bodies)


@functools.cache
def pods_and_services(plane: ControlPlane, count: int, selected: bool = False) -> str:
    """Their namespace. The pods are ready, and twenty join each Service when they get track=live."""
    apps = [f"a{n}" for n in range(count // 20)]
    track = {"track": "live"} if selected else {}
    pods = (_pod(f"p{n}", {"app": apps[n % len(apps)], **track}) for n in range(count))
    namespace = _fill(plane, f"pods-{count}", "pods", pods)
    paths = (f"/api/v1/namespaces/{namespace}/pods/p{n}/status" for n in range(count))
    _send(plane, "PATCH", ((path, {"status": _READY}) for path in paths))
    specs = ({"selector": {"app": app, "track": "live"}, "ports": [{"port": 80}]} for app in apps)
    return _fill(
        plane, namespace, "services", ({"metadata": {"name": s["selector"]["app"]}, "spec": s} for s in specs)
    )


@functools.cache
def namespaces(plane: ControlPlane, count: int) -> str:
    """Their selector. Each has a pod, and a NetworkPolicy that lets in all that have env=prod."""
    names, labels = [f"n{n}" for n in range(count)], {"bench": "yes", "env": "prod"}
    peer = {"namespaceSelector": {"matchLabels": {"env": "prod"}}}
    spec = {"podSelector": {"matchLabels": {"app": "web"}}, "ingress": [{"from": [peer]}]}
    _send(plane, "POST", (("/api/v1/namespaces", {"metadata": {"name": n, "labels": labels}}) for n in names))
    for path, body in (
        ("/api/v1/namespaces/{}/pods", _pod("web", {"app": "web"})),
        (
            "/apis/networking.k8s.io/v1/namespaces/{}/networkpolicies",
            {"metadata": {"name": "web"}, "spec": spec},
        ),
    ):
        _send(plane, "POST", ((path.format(name), body) for name in names))
    return "bench=yes"


@functools.cache
def nodes(plane: ControlPlane, count: int, pods_on_each: int) -> str:
    """Their selector. Every pod asks for a node with pool=a."""
    labels = {"bench": "yes", "pool": "a"}
    _send(
        plane,
        "POST",
        (("/api/v1/nodes", {"metadata": {"name": f"n{n}", "labels": labels}}) for n in range(count)),
    )
    pods = (
        _pod(f"p{n}", {"app": f"a{n % 500}"}, nodeName=f"n{n % count}", nodeSelector={"pool": "a"})
        for n in range(count * pods_on_each)
    )
    _fill(plane, "on-nodes", "pods", pods)
    return "bench=yes"


@functools.cache
def manifests(folder: Path, count: int) -> str:
    path = folder / f"manifests-{count}.yaml"
    path.write_text("---\n".join(DEPLOYMENT.format(n=n) for n in range(count)))
    return str(path)


@functools.cache
def manifest_folder(folder: Path, count: int) -> str:
    (folder := folder / f"manifests-{count}").mkdir()
    for n in range(count):
        (folder / f"web-{n}.yaml").write_text(DEPLOYMENT.format(n=n))
    return str(folder)


@functools.cache
def upgraded(folder: Path, count: int) -> str:
    """The same Deployments as `manifests` has, each with another label on itself and on its pods."""
    path = folder / f"upgraded-{count}.yaml"
    text = Path(manifests(folder, count)).read_text().replace("tier: front", "tier: back")
    path.write_text(text.replace("\n    spec:", "\n        release: two\n    spec:"))
    return str(path)


@functools.cache
def applied(plane: ControlPlane, count: int) -> str:
    """The namespace to which `manifests` have been applied."""
    namespace = _fill(plane, f"applied-{count}", "pods", [])
    command = ["kubectl", "apply", "-n", namespace, "-f", manifests(plane.folder, count)]
    subprocess.run(command, env=plane.environment(plane.folder), stdout=subprocess.DEVNULL, check=True)
    return namespace


@functools.cache
def kustomizations(folder: Path, count: int) -> str:
    """A repository of bases, each with two overlays that select its Deployment by the label "tier"."""
    (root := folder / f"kustomizations-{count}").mkdir()
    patch = {
        "target": {"labelSelector": "tier=front"},
        "patch": "- {op: replace, path: /spec/replicas, value: 9}",
    }
    for n in range(count // 3):
        overlay = {"resources": ["../base"], "patches": [patch]}
        for name, settings in (("base", {"resources": ["web.yaml"]}), ("test", overlay), ("prod", overlay)):
            (root / f"app-{n}/{name}").mkdir(parents=True)
            (root / f"app-{n}/{name}/kustomization.yaml").write_text(yaml.dump(settings))
        (root / f"app-{n}/base/web.yaml").write_text(DEPLOYMENT.format(n=n))
    return str(root)


@functools.cache
def pod_list(folder: Path, count: int, form: str) -> str:
    pods = [_pod(f"p{n}", {"app": f"a{n % 500}"}) | {"status": _READY} for n in range(count)]
    text = json.dumps({"apiVersion": "v1", "items": pods, "kind": "List"}, indent=4)
    path = folder / f"pods.{form}"
    path.write_text(text if form == "json" else yaml.dump(json.loads(text), Dumper=yaml.CSafeDumper))
    return str(path)


def _pod(name: str, labels: dict[str, str], **spec: Any) -> dict[str, Any]:
    metadata = {"name": name, "labels": labels}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": [_CONTAINER], **spec},
    }


def _crd(
    group: str, kind: str, version_name: str = "v1", selector: str | None = "selector"
) -> dict[str, Any]:
    """With a selector of this name, and about as large a schema as the real ones have on average."""
    labels = {"type": "object", "additionalProperties": {"type": "string"}}
    fields = {f"field{n}": {"type": "string", "description": "x" * 300} for n in range(500)}
    if selector:
        fields[selector] = {"type": "object", "properties": {"matchLabels": labels}}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    version = {"name": version_name, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def _install(plane: ControlPlane, stand_ins: Iterable[dict[str, Any]]) -> None:
    """Install these CRDs or, if $BENCH_CRDS is set to FOLDER[,FOLDER], the real ones in those folders."""
    for words, text in (
        (f"create -f {os.environ.get('BENCH_CRDS', '-')}", "".join(map(json.dumps, stand_ins))),
        ("wait crd --all --for=condition=established --timeout=5m", ""),
    ):
        command, env = ["kubectl", *words.split()], plane.environment(plane.folder)
        subprocess.run(command, env=env, input=text.encode(), stdout=subprocess.DEVNULL, check=True)


def _fill(plane: ControlPlane, namespace: str, resource: str, bodies: Iterable[Any]) -> str:
    plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    _send(plane, "POST", ((f"/api/v1/namespaces/{namespace}/{resource}", body) for body in bodies))
    return namespace


def _send(plane: ControlPlane, method: str, requests: Iterable[tuple[str, Any]]) -> None:
    with ThreadPoolExecutor(8) as pool:
        all(pool.map(lambda request: bool(plane.call(method, *request)), requests))
