"""The GitHub Action and the GitLab job, each run in a clone with a pull request's environment."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from scripts import tools
from tests.support.kube import execute
from tests.support.pull_requests import Repository, application, blocks_of_manual, chart

ACTION = yaml.safe_load((tools.ROOT / "action.yml").read_text())
INSTALL, COMPARE = ACTION["runs"]["steps"]
TARGET = "release/$(touch${IFS}ran)"  # A valid name for a branch.


def test_actionlint_accepts_the_workflows_and_the_action(shell):
    repository = Repository(shell)
    repository.env["PATH"] += f":{tools.actionlint()}"
    shutil.copytree(tools.ROOT / ".github", repository.folder / ".github")
    shutil.copy(tools.ROOT / "action.yml", repository.folder)
    workflow, *steps = (block for block in blocks_of_manual("yaml") if "OWNER/" in block and "uses:" in block)
    for number, step in enumerate(["", *steps]):
        whole = yaml.safe_load(workflow.replace("on:", "'on':", 1))
        whole["jobs"]["labels"]["steps"] += yaml.safe_load(step) or []
        repository.write(f".github/workflows/{number}.yaml", re.sub(r"OWNER/\S*", "./", yaml.dump(whole)))
    repository.sh("actionlint")
    # actionlint reads an action's inputs, but not its scripts.
    for step in (INSTALL, COMPARE):
        assert "${{" not in step["run"]
        assert execute(["shellcheck", "--shell=bash", "-"], repository.env, step["run"]) == (0, "", "")


@pytest.fixture
def clone(shell):
    """What actions/checkout leaves by default: one commit, which merges the pull request."""
    origin = Repository(shell, "origin")
    origin.commit({"apps/web.yaml": application(), "db.yaml": application(name="db")} | chart(name="c"))
    origin.sh("git checkout -qb topic")
    origin.commit({"apps/web.yaml": application("back")})
    origin.sh("git checkout -q main")
    origin.commit({"db.yaml": application(name="db").replace("front", "back")})
    origin.sh(f"git branch '{TARGET}'; git checkout -q --detach; git merge -q --no-edit topic")
    origin.sh("git update-ref refs/pull/1/merge HEAD")
    clone = Repository(shell, "clone")
    clone.sh(f"git remote add origin {origin.folder.as_uri()}")
    clone.sh("git fetch -q --depth 1 origin refs/pull/1/merge; git checkout -q FETCH_HEAD")
    (shell.folder / "kubectl-safelabel").mkdir()
    clone.env |= {
        "GITHUB_ACTION_PATH": str(tools.ROOT),
        "GITHUB_BASE_REF": TARGET,
        "GITHUB_EVENT_NAME": "pull_request",
        "RUNNER_TEMP": str(shell.folder),
    }
    return clone


@pytest.fixture
def installed(clone):
    Path(clone.env["RUNNER_TEMP"], "kubectl-safelabel/venv").symlink_to(sys.prefix)
    return clone


def run_action(clone, queue_base="", **inputs):
    values = {
        f"inputs.{name}": inputs.get(name, about["default"]) for name, about in ACTION["inputs"].items()
    }
    values["github.event.merge_group.base_sha"] = queue_base
    for step in (INSTALL, COMPARE):
        env = {name: values[value.strip("${} ")] for name, value in step.get("env", {}).items()}
        bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        if (done := execute(bash, clone.env | env, cwd=clone.folder)).code:
            break
    return done


def errors(done):
    return re.findall(r"(?m)^::error file=([^,]*)", done.out)


def test_it_installs_the_plugin_deepens_the_clone_and_blames_only_the_pull_request(clone):
    clone.stop_measuring()
    clone.env |= {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tools.wheelhouse()),
        "PIP_CONFIG_FILE": os.devnull,
    }
    clone.commit(dict.fromkeys(("venv.py", "pip.py"), "open('ran', 'w')\n"))
    done = run_action(clone)
    assert (done.code, errors(done)) == (1, ["apps/web.yaml"]), done.text
    assert clone.sh("git status --porcelain") == ""


def test_the_inputs(installed):
    assert errors(run_action(installed, path="apps")) == ["apps/web.yaml"]
    assert run_action(installed, args="--allow service-endpoints\n--exclude $(touch${IFS}ran)").code == 0
    assert run_action(installed, render="helm template chart\n\ncat db.yaml\n").code == 0
    assert run_action(installed, render="helm template chart\ncat apps/*.yaml\n").code == 1
    assert run_action(installed, base="HEAD").code == 0
    assert installed.sh("git status --porcelain") == ""


def test_a_merge_queue_has_a_base_and_other_events_have_none(installed):
    installed.env |= {"GITHUB_EVENT_NAME": "merge_group", "GITHUB_BASE_REF": ""}
    assert errors(run_action(installed, installed.sh("git -C ../origin rev-parse main"))) == ["apps/web.yaml"]
    installed.env |= {"GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_BASE_REF": "main"}
    done = run_action(installed)
    assert (done.code, "This event has no base" in done.out) == (1, True)


def test_a_shallow_clone_that_cannot_be_deepened_is_explained(installed):
    shutil.rmtree(installed.folder.with_name("origin"))
    done = run_action(installed)
    assert (done.code, "fetch-depth: 0" in done.out) == (1, True)


def test_the_gitlab_job(clone):
    (job,) = yaml.safe_load(next(block for block in blocks_of_manual("yaml") if "CI_MERGE" in block)).values()
    clone.sh("git fetch -q --unshallow origin topic; git checkout -q FETCH_HEAD")
    env = clone.env | {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
    done = execute(["sh", "-ec", "\n".join(job["script"])], env, cwd=clone.folder)
    assert (done.code, "apps/web.yaml:" in done.text, "db.yaml" in done.text) == (1, True, False)
