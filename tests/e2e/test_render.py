"""The `--render` lines of the manual, each run as it is written there."""

import pytest

from scripts import tools
from tests.support.kube import execute
from tests.support.pull_requests import (
    Repository,
    application,
    blocks_of_manual,
    chart,
    flux_kustomization,
    jsonnet,
)

# conda-forge has jsonnet's library but not its command. This prints what `jsonnet -y FILE` prints.
JSONNET = """\
import _jsonnet, json, sys
assert sys.argv[1] == "-y"
for item in json.loads(_jsonnet.evaluate_file(sys.argv[2])):
    print("---", json.dumps(item, indent=3), sep="\\n")
print("...")
"""
HELMFILE = "releases: [{name: web, namespace: shop, chart: ./chart, values: [values/prod.yaml]}]\n"
VALUES = {"values/prod.yaml": "tier: front\n", "values/staging.yaml": "tier: front\n"}
# The files of each repository. The first is the one that changes.
CASES = {
    "helm template": VALUES | chart(),
    "helmfile": VALUES | chart() | {"helmfile.yaml": HELMFILE},
    "jsonnet": {"main.jsonnet": jsonnet()},
    "flux build": {
        "clusters/prod/apps.yaml": flux_kustomization("apps"),
        "apps/prod/web.yaml": application(),
    },
}
LINES = [
    command
    for block in blocks_of_manual("sh")
    for command in block.replace("\\\n", "").splitlines()
    if "--render" in command
]


@pytest.fixture
def repository(shell):
    shell.write("bin/jsonnet", f"#!{tools.renderers()}/python\n{JSONNET}").chmod(0o755)
    repository = Repository(shell)
    repository.env["PATH"] += f":{shell.folder}/bin:{tools.renderers()}"
    repository.env["HELMFILE_UPGRADE_NOTICE_DISABLED"] = "1"
    return repository


def test_every_line_has_a_case():
    assert len(LINES) == len(CASES)


@pytest.mark.parametrize("tool", CASES)
def test_it_finds_a_fault_that_only_the_tool_can_show(repository, tool):
    (line,) = (line for line in LINES if f"'{tool} " in line)
    repository.commit(CASES[tool])
    repository.sh("git update-ref refs/remotes/origin/main HEAD")
    repository.replace(next(iter(CASES[tool])), "front", "back")
    done = execute(["sh", "-c", f"{line} -o report"], repository.env, cwd=repository.folder)
    code = "service-endpoints" if tool == "flux build" else "immutable-selector"
    assert (done.code, done.report["files"]) == (1, None)
    assert [finding for finding in done.findings if finding[0] in ("error", "disruptive")] == [
        ("disruptive", code)
    ]
    assert repository.sh("git status --porcelain").split() == ["M", next(iter(CASES[tool]))]
