"""Renaming a key on a cluster, where labels and selectors are written one object at a time."""

import pytest

from tests.support.bodies import body, ready_pod, service, workload
from tests.support.in_process import run
from tests.support.workloads import match

RENAME = "--rename team=owner"


@pytest.fixture(autouse=True)
def a_pod_behind_a_service(store):
    store.add(ready_pod("a", {"team": "pay"}), service("web", {"team": "pay"}))


@pytest.mark.parametrize(
    "targets", ["pod/a", "svc/web --for selectors", "pod/a svc/web --for self,selectors"]
)
def test_a_rename_that_unselects_a_pod_even_for_a_moment_is_disruptive(targets):
    assert "selection-changed" in run(f"{targets} {RENAME}").disruptive


def test_a_selector_that_is_renamed_first_is_blamed_even_if_its_pods_are_renamed_too():
    results = run(f"svc/web pod/a --for self,selectors {RENAME}").report["results"]
    assert {row["result"] for row in results if row["field"] == "spec.selector"} == {"rejected"}


def test_copying_first_makes_every_step_quiet(store):
    steps = ["pod/a --copy team=owner", f"svc/web --for selectors {RENAME}", "pod/a team-"]
    assert [run(step).codes for step in steps] == [[], [], []]
    assert store.labels("pod/a") == store.labels("service/web", "spec.selector") == {"owner": "pay"}


def test_the_two_rows_of_a_rename_stand_or_fall_together(store):
    store.add(ready_pod("b", {"team": "pay", "owner": "other"}))
    assert run(f"pod/b {RENAME} --partial").results == ["rejected", "rejected"]


def test_an_immutable_selector_is_refused(store):
    store.add(workload("api", {"team": "api"}))
    assert run(f"deploy/api --for selectors {RENAME} --yes").results == ["rejected", "rejected"]


def test_a_key_in_match_expressions_is_renamed(store):
    selector = {"matchExpressions": [{"key": "team", "operator": "In", "values": ["none"]}]}
    store.add(body("PodDisruptionBudget.policy", "b", spec={"selector": selector}))
    run(f"pdb/b --for selectors {RENAME}")
    assert store.objects["poddisruptionbudget/b"]["spec"]["selector"]["matchExpressions"][0]["key"] == "owner"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("team", [("api", 0), ("web", 1)]),
        ("team=pay", [("web", 1)]),
        ("other", []),
    ],
)
def test_uses_lists_each_selector_with_what_it_matches(store, query, expected):
    owned = body("ReplicaSet.apps", "api-1", owner="Deployment/api", spec={"selector": match(team="api")})
    store.add(workload("api", {"team": "api"}), owned)
    uses = run(f"--uses {query}").report["uses"]
    assert [(use["object"]["name"], use["matches"]) for use in uses] == expected


def test_the_advice_is_to_migrate_or_to_wait_for_a_rollout(store):
    assert "--migrate team=owner" in run(f"pod/a {RENAME}").report["findings"][0]["suggestion"]
    within_one_key = run("pod/a --rename team:pay=team:ops").report["findings"][0]["suggestion"]
    assert (
        "--migrate team:pay=team-migrating:ops and then --migrate team-migrating:ops=team:ops"
        in within_one_key
    )
    store.objects.pop("pod/a")
    store.add(workload("web", {"app": "web"}, {"app": "web", "team": "pay", "owner": "pay"}))
    store.add(ready_pod("web-1-a", {"app": "web", "team": "pay"}, "ReplicaSet/web-1"))
    reason = run(f"svc/web --for selectors {RENAME}").report["results"][0]["reason"]
    assert reason.endswith("wait for the rollout of deployment.apps/web")


@pytest.mark.parametrize(("revision", "codes"), [({}, ["rollback-gap"]), ({"owner": "pay"}, [])])
def test_an_earlier_revision_without_the_new_key(store, revision, codes):
    store.objects.pop("pod/a")
    template = {"metadata": {"labels": {"team": "pay"} | revision}}
    store.add(workload("web", {"team": "pay"}, {"team": "pay", "owner": "pay"}))
    store.add(
        body("ReplicaSet.apps", "web-1", owner="Deployment/web", spec={"replicas": 0, "template": template})
    )
    assert run(f"svc/web --for selectors {RENAME}").codes == codes
