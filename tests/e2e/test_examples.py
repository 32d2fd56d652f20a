"""Every console example of the README and the docs, run in order on a cluster of its own."""

import re
import shutil

import pytest

from scripts import controlplane, tools
from tests.support import extensions, openshift
from tests.support.kube import Kube, eventually, execute
from tests.support.terminal import on_terminal
from tests.support.workloads import deployment, match, network_policy, pod, service

EXAMPLE = re.compile(r"(?m)^\$ (.*)\n((?:(?!\$ |```).*\n)*)")
PAGES = [
    page
    for page in (tools.ROOT / "README.md", *sorted(tools.ROOT.glob("docs/*.md")))
    if "```console" in page.read_text()
]
UNSEEN = re.compile(r".*\r\x1b\[K|\x1b\[\d*m")  # A slow run's progress, which it erases, and colours.
RUN_ID = r"\b[0-9a-f]{8}\b"
VARYING = re.compile(rf"\S*/kubectl-safelabel/\S*\.json|{RUN_ID}|\d{{4}}-\S*Z|127\.0\.0\.1:\d+")


@pytest.fixture(scope="module")
def plane():
    with controlplane.running() as plane:
        extensions.install(plane)
        # A new kind's first list may be turned away while its cache fills, and a run would say so.
        for group, version, kind, *_ in extensions.CUSTOM_RESOURCES:
            path = f"/apis/{group}/{version}/{kind.lower()}s"
            eventually(lambda path=path: plane.request("GET", path).status == 200)
        for name in ("shop", "openshift-machine-api"):
            plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        yield plane


def checkout(kube):
    kube.node("x", {"zone": "us-east", "cluster": "green"})
    labels = {"app": "checkout"}
    owner = deployment(kube, "checkout", labels, kind="ReplicaSet", replicas=2)
    for name in "ab":
        pod(kube, f"checkout-{name}", labels, owner=owner)
    service(kube, "checkout", labels)


def racks(kube):
    kube.node("a", {"rack": "old", "drain": "yes"})
    kube.node("b", {"rack": "old"})
    kube.write("racks.txt", "# rack moves\nnode/a rack=r1 drain-\nnode/b rack=r2\n")


def teams(kube):
    labels = {"app": "web", "team": "pay"}
    owner = deployment(
        kube, "web", {"app": "web"}, labels, updateStrategy={"type": "OnDelete"}, kind="StatefulSet"
    )
    kube.relabel(owner, labels)
    pod(kube, "web-0", labels, owner=owner)
    service(kube, "pay", {"team": "pay"})
    network_policy(kube, "pay", podSelector=match(team="pay"), ingress=[{}])
    deployment(kube, "api", {"app": "api"})


def machines(kube):
    labels = {"team": "pay", "foo": "bar/baz"}
    kube.node("worker-0")
    kube.namespace = "default"
    kube.connect()
    kube.namespace = "openshift-machine-api"  # For the objects alone: the commands run from "default".
    openshift.machine_set(kube, labels)
    openshift.machine(kube, "workers-0", labels, "worker-0")
    # What the real CRD leaves of examples/kubeletconfig.yaml.
    spec = {"machineConfigPoolSelector": {"matchLabels": {}}}
    kube.create(openshift.MACHINE_CONFIG, "KubeletConfig", "max-pods", spec=spec)


SCENES = {"fleets": racks, "history": racks, "renaming": teams, "openshift": machines}


def run_examples(plane, folder, page):
    """Each example, with the command that was run for it and what that printed."""
    kube, run_id = Kube(plane, folder), ""
    kube.namespace = "shop"
    kube.connect()
    kube.env["PATH"] += f":{tools.krew_and_oc()}"
    shutil.copytree(tools.ROOT / "examples", folder / "examples")
    SCENES.get(page.stem, checkout)(kube)
    try:
        for example in EXAMPLE.finditer(page.read_text()):
            command = re.sub(RUN_ID, run_id, example[1])
            if example[2].endswith("[y/N]\n"):
                screen = on_terminal(kube, command.removeprefix("kubectl safelabel"), "[y/N]", "n\n").out
                printed = UNSEEN.sub("", screen).partition("[y/N]")[0] + "[y/N]\n"
            else:
                printed = execute(["sh", "-c", f"exec 2>&1; {command}"], kube.env, cwd=folder).out
            run_id = next(iter(re.findall(RUN_ID, printed)), run_id)
            yield example, command, printed
    finally:
        kube.clean_up()


def steady(output):
    return VARYING.sub("*", output).rstrip()


def test_each_example_prints_what_it_shows(plane, tmp_path_factory):
    assert len(PAGES) > 5
    for page in PAGES:
        for example, _, printed in list(run_examples(plane, tmp_path_factory.mktemp(page.stem), page)):
            assert steady(printed) == steady(example[2]), f"{page.name}: {example[1]}"
