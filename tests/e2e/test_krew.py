"""The release archive, installed by real krew, on Pythons that have no packages."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile

import pytest
import yaml

from kubectl_safelabel import __version__
from scripts import dist, tools
from tests.support.installed import check_each_job
from tests.support.kube import execute


def build(folder, *flags):
    command = [sys.executable, "-m", "scripts.dist", folder, "--this-machine", *flags]
    subprocess.run(command, cwd=tools.ROOT, check=True, capture_output=True)
    return next(folder.glob("*.tar.gz")), folder / "safelabel.yaml"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return build(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def krew_bin(release, tmp_path_factory):
    root, (archive, manifest) = tmp_path_factory.mktemp("krew"), release
    path = os.pathsep.join(map(str, [tools.kubernetes(), tools.krew_and_oc(), "/usr/bin"]))
    env = {"PATH": path, "HOME": str(root), "KREW_ROOT": str(root / "root"), "KREW_NO_UPGRADE_CHECK": "1"}
    done = execute(["kubectl", "krew", "install", f"--manifest={manifest}", f"--archive={archive}"], env)
    assert done.code == 0, done.text
    return root / "root/bin"


def use(shell, krew_bin, *pythons, kubectl=True):
    """Nothing else is on the PATH."""
    folders = [
        krew_bin,
        *map(tools.bare_python, pythons),
        tools.kubernetes() if kubectl else tools.krew_and_oc(),
    ]
    shell.env["PATH"] = os.pathsep.join(map(str, folders))
    shell.command = ["kubectl", "safelabel"]


def test_the_archive_is_reproducible_and_carries_its_licences(release, tmp_path):
    archive, manifest = build(tmp_path, "--release-url", "https://example.com/v1/")
    assert archive.read_bytes() == release[0].read_bytes()
    spec = yaml.safe_load(manifest.read_text())["spec"]
    assert spec["version"] == f"v{__version__}"
    assert [(entry["uri"], entry["sha256"]) for entry in spec["platforms"]] == [
        (f"https://example.com/v1/{archive.name}", hashlib.sha256(archive.read_bytes()).hexdigest())
    ]
    with tarfile.open(archive) as tar:
        licences = [name for name in tar.getnames() if "LICENSE" in name]
    assert "LICENSE" in licences
    assert len(licences) > dist.LOCK.read_text().count("==")


@pytest.mark.parametrize("python", tools.BARE_PYTHONS[1:])
def test_it_labels_a_node_under_kubectl_and_oc(kube, krew_bin, python):
    use(kube, krew_bin, python)
    assert (
        execute(
            ["python3", "-c", "import importlib.util as u; exit(bool(u.find_spec('yaml')))"], kube.env
        ).code
        == 0
    )
    node = check_each_job(kube)
    # Compiled once, and then kept.
    assert list(krew_bin.parent.glob(f"store/**/cli/__pycache__/main.cpython-{python.replace('.', '')}.pyc"))
    use(kube, krew_bin, python, kubectl=False)
    done = execute(["oc", "safelabel", "node/x", "by=oc", "-o", "jsonpath={.metadata.labels.by}"], kube.env)
    assert (done.code, done.out, kube.labels(node)) == (0, "oc", {"foo": "bar", "by": "oc"})


def test_an_old_python_gets_a_plain_message_or_hands_over(shell, krew_bin):
    use(shell, krew_bin, "3.9")
    message = "error: kubectl safelabel needs Python 3.10 or later, and found 3.9; install a newer python3\n"
    assert shell.run("--version") == (1, "", message)
    use(shell, krew_bin, "3.9", "3.12")
    assert shell.run("--version") == (0, f"kubectl-safelabel {__version__}\n", "")


def test_bundled_packages_win_and_a_credential_plugin_sees_no_trace_of_them(kube, krew_bin):
    node = kube.node("x")
    for package in ("yaml", "kubernetes", "tabulate"):
        kube.write(f"system/{package}.py", "raise SystemExit('the system package was used')")
    api_version = "client.authentication.k8s.io/v1"
    kube.write("reply", {"apiVersion": api_version, "status": {"token": kube.plane.tokens["admin"]}})
    plugin = {"command": "/bin/sh", "args": ["-c", "/usr/bin/env > seen; /bin/cat reply"]}
    kube.connect(user={"exec": {"apiVersion": api_version, **plugin}})
    use(kube, krew_bin, "3.10")
    done = kube.run("node/x a=1", env={"PYTHONPATH": "system"})
    assert (done.code, kube.labels(node)) == (0, {"a": "1"})
    seen = dict(line.split("=", 1) for line in (kube.folder / "seen").read_text().splitlines())
    assert set(seen) - set(kube.env) - {"PWD", "SHLVL", "_"} == {"KUBERNETES_EXEC_INFO", "PYTHONPATH"}
    assert (seen["PYTHONPATH"], seen["PATH"]) == ("system", kube.env["PATH"])


def test_completion_under_kubectl_and_oc(kube, krew_bin):
    kube.node("live-node")
    use(kube, krew_bin, "3.13")
    kube.env["PATH"] += f":{tools.krew_and_oc()}"
    assert kube.run("--install-completion").code == 0

    def candidates(*words, program="kubectl"):
        lines = execute([program, "__complete", "safelabel", *words], kube.env).out.splitlines()
        return [line.split("\t")[0] for line in lines[:-1]]

    assert candidates("node", "") == ["live-node"]
    assert candidates("--partial", "--concurrency", "4", "node", "li", program="oc") == ["live-node"]
    assert "configmaps" in candidates("config")
    assert candidates("pods", "-n", kube.namespace[:-1]) == [kube.namespace]
    assert candidates("--no-pre") == ["--no-preflight"]
    assert candidates("-o", "rep") == ["report"]
    assert candidates("--dry-run=s") == ["server"]
    assert candidates("--nonsense", "") == []


def test_the_launcher_works_from_a_checkout(shell):
    checkout = shell.folder / "checkout"
    for name in ("bin", "kubectl_safelabel"):
        shutil.copytree(tools.ROOT / name, checkout / name)
    use(shell, checkout / "bin", "3.12")
    assert "run `make venv`" in shell.run("--version").err
    (checkout / ".venv").symlink_to(sys.prefix)
    assert shell.run(["--local", "-f", tools.ROOT / "examples/pod.yaml", "a=1"]).code == 0
