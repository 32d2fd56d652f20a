"""`--diff` in the layouts that real repositories have, where it is easy to pass or fail the wrong change."""

import pytest

from tests.support.manifests import as_yaml, configmap
from tests.support.pull_requests import (
    APP,
    Repository,
    application,
    failures,
    statuses,
)

FRONT = APP | {"tier": "front"}
BAD_LABEL = as_yaml(configmap(team="no good!"))


@pytest.fixture
def repository(shell):
    repository = Repository(shell)
    repository.commit({"README.md": "Manifests\n"})
    return repository


def notes(done):
    return "\n".join(f"{found['message']}; {found['suggestion']}" for found in done.report["findings"])


class TestWhatGitDoesNotTrack:
    def test_an_ignored_file_is_no_part_of_a_change(self, repository):
        repository.commit({".gitignore": "out\n*.local.yaml\n", "web.yaml": application()})
        broken = {"out/k/kustomization.yaml": "resources: [missing.yaml]\n"}
        repository.change(broken | {"out/c.yaml": BAD_LABEL, "c.local.yaml": BAD_LABEL})
        done = repository.diff()
        assert (done.code, done.findings) == (0, [])

    @pytest.mark.parametrize("name", ["out", "out/c.yaml", "'out/*.yaml'"])
    def test_unless_it_is_named(self, repository, name):
        repository.commit({".gitignore": "out\n", "out/c.yaml": BAD_LABEL})
        assert repository.report(f"--diff -f {name} --base HEAD").code == 1

    def test_a_submodule_is_in_the_base_too(self, repository):
        repository.change({"sub/c.yaml": BAD_LABEL, "sub/web.yaml": application()})
        repository.sh("cd sub; git init -q; git add .; git commit -qm first")
        repository.commit({"k/kustomization.yaml": "resources: [../sub/web.yaml]\n"})
        assert repository.diff().findings == []
        repository.replace("k/kustomization.yaml", "\n", "\ncommonLabels: {team: pay}\n")
        assert ("immutable-selector", "k/kustomization.yaml") in failures(repository.diff())
        repository.sh("git checkout k; cd sub; git commit -q --allow-empty -m second")
        done = repository.diff()
        assert (done.code, statuses(done)) == (0, {"sub": "not-checked"})
