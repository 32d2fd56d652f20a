"""The release workflow's own steps, with a folder on loopback in place of GitHub's releases."""

import os
import re
import shutil
import sys
import zipfile

import pytest
import yaml

from scripts import tools
from tests.support.kube import execute
from tests.support.pull_requests import Repository
from tests.support.relay import Reply, serving

WORKFLOW = yaml.safe_load((tools.ROOT / ".github/workflows/release.yaml").read_text())
GH = """#!/bin/sh -e
case $2 in
  create) mkdir "$RELEASES/$3"; cp dist/* "$RELEASES/$3" ;;
  download) mkdir -p "$7"; cp "$RELEASES/$3/$5" "$7" ;;
esac
"""


class Project:
    """A copy of this repository, its origin, and the address that serves its releases."""

    def __init__(self, shell, url):
        self.url, self.releases, self.origin = url, shell.folder / "releases", shell.folder / "origin.git"
        self.releases.mkdir()
        self.clone = clone = Repository(shell)
        ignored = shutil.ignore_patterns(
            ".*", "build", "dist", "plugins", "tests", "*.egg-info", "__pycache__"
        )
        shutil.copytree(tools.ROOT, clone.folder, ignore=ignored, dirs_exist_ok=True)
        clone.commit({".gitignore": "dist\n__pycache__\n"})
        clone.sh(f"git clone -q --bare . {self.origin}; git remote add origin {self.origin}")
        clone.stop_measuring()
        shell.write("bin/gh", GH).chmod(0o755)
        clone.env |= {
            "PATH": f"{shell.folder / 'bin'}:{clone.env['PATH']}:{os.path.dirname(shutil.which('make'))}",
            "RELEASES": str(self.releases),
            "GITHUB_ACTOR": "test",
            "VENV": sys.prefix,
            "ARGS": "--this-machine",
            "XDG_CACHE_HOME": str(tools.CACHE.parent),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(tools.wheelhouse()),
            "PIP_CONFIG_FILE": os.devnull,
        }

    def release(self, tag, version):
        """Run every step but the tests, until one fails, and return the last outcome."""
        self.clone.commit({"kubectl_safelabel/__init__.py": f'__version__ = "{version}"\n'})
        context = {"server_url": self.url, "repository": "owner/name", "ref_name": tag}
        env = {
            name: re.sub(r"\${{ github\.(\w+) }}", lambda found: context[found[1]], value)
            for name, value in WORKFLOW["env"].items()
        }
        for step in (step for job in WORKFLOW["jobs"].values() for step in job["steps"]):
            if step.get("run", ".ci/run") != ".ci/run":
                done = execute(["bash", "-ec", step["run"]], self.clone.env | env, cwd=self.clone.folder)
                if done.code:
                    break
        return done

    @property
    def offered(self):
        """The spec in origin's index."""
        return yaml.safe_load(self.clone.sh(f"git -C {self.origin} show HEAD:plugins/safelabel.yaml"))["spec"]


@pytest.fixture
def project(shell):
    def download(request):
        name = request.path.removeprefix("/owner/name/releases/download/")
        return Reply(200, (shell.folder / "releases" / name).read_bytes())

    with serving(download) as url:
        yield Project(shell, url)


def test_krew_installs_a_release_from_the_repositorys_index_and_upgrades_to_the_next(project, kube):
    def krew(*words):
        done = kube.kubectl(["krew", *words])
        assert done.code == 0, done.text

    done = project.release("v0.9.0", "0.9.0")
    assert done.code == 0, done.text
    root, node = kube.folder / "krew", kube.node("x")
    folders = [root / "bin", tools.bare_python("3.12"), tools.kubernetes(), tools.krew_and_oc(), "/usr/bin"]
    kube.env |= {"PATH": os.pathsep.join(map(str, folders)), "KREW_ROOT": str(root)}
    kube.env["KREW_NO_UPGRADE_CHECK"] = "1"
    kube.command = ["kubectl", "safelabel"]
    krew("index", "add", "safelabel", project.origin)
    krew("install", "safelabel/safelabel")
    assert (kube.run("node/x foo=bar").code, kube.labels(node)) == (0, {"foo": "bar"})
    assert kube.run("--version").out == "kubectl-safelabel 0.9.0\n"

    assert project.release("v0.10.0", "0.10.0").code == 0
    krew("upgrade")
    assert kube.run("--version").out == "kubectl-safelabel 0.10.0\n"
    assert (kube.run("--undo").code, kube.labels(node)) == (0, {})

    # A fix for an older version is published, and the index goes on offering the latest.
    assert project.release("v0.9.1", "0.9.1").code == 0
    assert (project.releases / "v0.9.1/checksums.txt").exists()
    assert (project.offered["version"], project.offered["homepage"]) == (
        "v0.10.0",
        f"{project.url}/owner/name",
    )


def test_a_release_has_checksums_and_a_wheel_whose_links_need_no_repository(project):
    assert project.release("v1.2.3", "1.2.3").code == 0
    folder = project.releases / "v1.2.3"
    checked = execute(["sha256sum", "--check", "checksums.txt"], project.clone.env, cwd=folder)
    assert (checked.code, len(checked.out.splitlines())) == (0, 3)
    with zipfile.ZipFile(folder / "kubectl_safelabel-1.2.3-py3-none-any.whl") as wheel:
        metadata = wheel.read("kubectl_safelabel-1.2.3.dist-info/METADATA").decode()
    home, links = f"{project.url}/owner/name", re.findall(r"\]\(([^)#]*)", metadata)
    assert f"Home-page: {home}\n" in metadata
    assert len(links) > 10
    for link in links:
        assert link.startswith(home)
        assert (tools.ROOT / link.removeprefix(f"{home}/blob/v1.2.3/")).is_file()


@pytest.mark.parametrize(
    ("tag", "version", "cause"),
    [
        ("v1.2.4", "1.2.3", "The tag is v1.2.4, but the version is v1.2.3"),
        ("v1.2.0-rc.1", "1.2.0-rc.1", "needs three numbers"),
        ("v1.3", "1.3", "needs three numbers"),
    ],
)
def test_a_wrong_tag_or_version_publishes_nothing(project, tag, version, cause):
    before = project.clone.sh("git ls-remote origin")
    done = project.release(tag, version)
    assert (done.code, cause in done.err) == (2, True)
    for target in ("release", "index"):
        assert "nothing is released" in project.clone.sh(f"! make {target} TAG={tag} 2>&1")
    assert (list(project.releases.iterdir()), project.clone.sh("git ls-remote origin")) == ([], before)
    assert not (project.clone.folder / "dist").exists()


def test_the_index_takes_only_the_manifest_that_was_last_built_for_the_release(project):
    def index(release_url):
        command = ["make", "index", "TAG=v1.2.3", f"RELEASE_URL={release_url}"]
        return execute(command, project.clone.env, cwd=project.clone.folder)

    assert project.release("v1.2.3", "1.2.3").code == 0
    (first,) = project.offered["platforms"]
    release_url = first["uri"].rpartition("/")[0]
    assert "already offers this release" in index(release_url).out
    assert "Run make release first" in index(f"{project.url}/elsewhere").err

    # A release that was deleted and made again has other checksums.
    shutil.rmtree(project.releases / "v1.2.3")
    project.clone.commit({"kubectl_safelabel/mended.py": ""})
    assert project.release("v1.2.3", "1.2.3").code == 0
    assert project.offered["platforms"][0]["sha256"] != first["sha256"]

    shutil.rmtree(project.clone.folder / "dist")
    assert "Run make release first" in index(release_url).err
