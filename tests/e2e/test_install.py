"""Installing with pip, outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from scripts import tools


def call(*command, **options):
    subprocess.run([str(word) for word in command], check=True, capture_output=True, **options)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_plugin_labels_a_node(kube, source):
    clone, venv = kube.folder / "clone", kube.folder / "venv"
    shutil.copytree(tools.ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info"))
    offline = ("--no-index", "--find-links", tools.wheelhouse())
    pip = (sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check")
    if source == "wheel":
        call(*pip, "wheel", *offline, "--no-deps", "--wheel-dir", kube.folder, clone)
        (requirement,) = kube.folder.glob("*.whl")
    else:
        git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com")
        for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
            call(*git, *words, env=kube.env)
        requirement = f"git+{clone.as_uri()}"
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    call(*pip, "--python", venv / "bin/python", "install", "--no-compile", *offline, requirement)
    shutil.rmtree(clone)

    node = kube.node("x")
    done = kube.run("node/x foo=bar", env={"PATH": f"{venv / 'bin'}:{kube.plane.bin}"})
    assert done.out.split() == [
        *("OBJECT", "LABEL", "RESULT", "BEFORE", "AFTER"),
        *("node/x", "foo", "added", "<none>", "bar"),
    ]
    assert (done.code, kube.labels(node)) == (0, {"foo": "bar"})
