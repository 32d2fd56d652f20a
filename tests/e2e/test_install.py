"""Installing with pip, outside the checkout."""

import shutil
import subprocess
import sys

from scripts import tools
from tests.support.installed import check_each_job


def call(*command, **options):
    subprocess.run([str(word) for word in command], check=True, capture_output=True, **options)


def test_pip_installs_it_from_a_git_url(kube):
    """pip builds a wheel on the way."""
    clone, venv = kube.folder / "clone", kube.folder / "venv"
    shutil.copytree(tools.ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info"))
    offline = ("--no-index", "--find-links", tools.wheelhouse())
    pip = (sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check")
    git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
        call(*git, *words, env=kube.env)
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    call(*pip, "--python", venv / "bin/python", "install", "--no-compile", *offline, f"git+{clone.as_uri()}")
    shutil.rmtree(clone)

    kube.env["PATH"] = f"{venv / 'bin'}:{kube.plane.bin}"
    kube.command = ["kubectl", "safelabel"]
    check_each_job(kube)
