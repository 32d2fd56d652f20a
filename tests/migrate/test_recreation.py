"""What a recreate would send, and the objections that need no server."""

import pytest

from kubectl_safelabel.core.objects import replaced
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.gates import Gates
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.migrate.plan.recreation import Recreation, as_dependent, with_claim_labels
from kubectl_safelabel.migrate.plan.recreation_checks import Neighbours, objections
from tests.support.bodies import body, ready_pod, workload
from tests.support.in_process import run
from tests.support.workloads import match, template

OLD, NEW = {"app": "web"}, {"name": "web"}
BOTH = OLD | NEW
DONE = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
WEB = workload("web", OLD, BOTH) | {"status": DONE}
DB = workload("db", OLD, BOTH, "StatefulSet.apps") | {"status": DONE}
RUNNING = [
    body("ReplicaSet.apps", "web-1", BOTH, "Deployment/web"),
    ready_pod("web-1-a", BOTH, "ReplicaSet/web-1"),
]
HELM = replaced(WEB, "metadata.annotations", {"meta.helm.sh/release-name": "web"})
FLUX = replaced(WEB, "metadata.labels", {"kustomize.toolkit.fluxcd.io/name": "apps"})


def to(live, selector=NEW):
    wanted = replaced(live, "spec.selector", match(**selector))
    return Recreation(live, replaced(wanted, "spec.template.metadata.labels", selector))


def reasons(recreation, *others, is_last=True, also=(), unread=(), **options):
    cache = ObjectCache()
    cache.fill_with([recreation.live, *others])
    cache.unread |= dict.fromkeys(unread, "you may not list them")
    neighbours = Neighbours("shop", [recreation, *also], cache)
    return [found.reason for found in objections(recreation, neighbours, Options(**options), is_last)]


@pytest.mark.parametrize(
    ("recreation", "others", "reason"),
    [
        (to(replaced(WEB, "spec.paused", True)), [], "paused"),
        (to(replaced(WEB, "status.availableReplicas", 0)), [], "not complete"),
        (to(replaced(WEB, "metadata.finalizers", ["a.io/b"])), [], "finalizer"),
        (to(replaced(WEB, "metadata.deletionTimestamp", "now")), [], "being deleted"),
        (to(WEB | {"metadata": body("Pod", "web", owner="App/x")["metadata"]}), [], "owned by app/x"),
        (to(FLUX), [], "Flux"),
        (to(WEB, {"app": "shop"}), [], "no pod could match both"),
        (to(WEB, {"name": "shop"}), [], "another value"),
        (to(WEB, {"tier": "front"}), [], "does not match its template"),
        (to(WEB), [RUNNING[0], ready_pod("web-1-a", OLD, "ReplicaSet/web-1")], "all of its pods"),
        (to(WEB), [*RUNNING, workload("rival", OLD)], "deployment.apps/rival could adopt"),
        (to(WEB), [body("ReplicaSet.apps", "stray", NEW)], "would adopt replicaset.apps/stray"),
        (to(DB), [ready_pod("db-7", NEW)], "would adopt pod/db-7"),
        (to(replaced(DB, "status.updateRevision", "db-2")), [], "several revisions"),
        (to(replaced(DB, "spec.updateStrategy.rollingUpdate.partition", 1), {"a": "b"}), [], "partition"),
        (
            to(DB),
            [ready_pod(f"db-{n}", BOTH | {"controller-revision-hash": n}, "StatefulSet/db") for n in "01"],
            "several revisions",
        ),
        (
            to(DB),
            [
                ready_pod("db-0", BOTH, "StatefulSet/db"),
                body("Set.example.com", "s", spec={"selector": match(**OLD), "template": template(OLD)}),
            ],
            "set.example.com/s could adopt",
        ),
    ],
)
def test_each_objection(recreation, others, reason):
    (found,) = reasons(recreation, *others)
    assert reason in found


def test_similar_cases_that_are_safe():
    assert reasons(to(WEB), *RUNNING, workload("other", {"app": "other"}), ready_pod("bare", NEW)) == []
    assert reasons(to(DB), ready_pod("not-named-after-it", NEW)) == []
    assert reasons(to(WEB, {"tier": "front"}), *RUNNING, is_last=False) == []
    assert reasons(to(FLUX), gates=Gates(allow=frozenset(["owned-label"]))) == []
    assert (reasons(to(HELM)), len(reasons(to(HELM), is_migration=True))) == ([], 1)


def test_a_selector_that_another_workload_is_about_to_get_counts_too():
    other = workload("other", {"app": "other"})
    assert "could adopt" in reasons(to(WEB), *RUNNING, other, also=[to(other)])[0]


def test_a_list_that_cannot_be_read_is_not_taken_to_be_empty():
    assert "may not list jobs" in reasons(to(WEB), unread=[ListRequest.of("Job.batch", "shop")])[0]


def test_only_a_rollout_that_an_earlier_run_started_is_waited_for():
    def rolling(manager):
        labels = {"f:spec": {"f:template": {"f:metadata": {"f:labels": {"f:name": {}}}}}}
        live = replaced(WEB, "metadata.managedFields", [{"manager": manager, "fieldsV1": labels}])
        return reasons(to(replaced(live, "status.updatedReplicas", 0)), is_last=False)

    assert (rolling("kubectl-safelabel"), len(rolling("someone"))) == ([], 1)


def test_the_new_object_is_the_live_one_but_for_its_selector():
    live = replaced(replaced(WEB, "metadata.annotations", {"a": "b"}), "spec.replicas", 4)
    metadata = {"name": "web", "namespace": "shop", "labels": None, "annotations": {"a": "b"}}
    spec = live["spec"] | {"selector": match(**NEW)}
    assert to(live).to_create() == {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata,
        "spec": spec,
    }
    assert {(row.key, row.before, row.requested) for row in to(live).rows()} == {
        ("app", "web", None),
        ("name", None, "web"),
    }


def test_claim_labels_are_matched_by_name_and_empty_ones_need_nothing():
    def with_claims(**labels):
        claims = [{"metadata": {"name": name, "labels": value}} for name, value in labels.items()]
        return replaced(DB, "spec.volumeClaimTemplates", claims)

    live = with_claims(a=OLD, b=None)
    assert with_claim_labels(live, with_claims(b=NEW, a=BOTH)) == with_claims(a=BOTH, b=NEW)
    assert not Recreation(live, with_claim_labels(live, with_claims(a=OLD, b={}))).is_needed


def test_an_old_revision_gets_the_new_labels_and_anything_else_its_owner_reference():
    old, config = (body(type_, "x", OLD, "Deployment/web") for type_ in ("ReplicaSet.apps", "ConfigMap"))
    assert [as_dependent(to(WEB), item)[2:] for item in (old, config)] == [(NEW, True), ({}, False)]


@pytest.mark.parametrize(
    "words",
    ["", "deploy/web", "-f x a=b", "-f x --in-place", "-f x --partial", "-f x --diff", "-f x -o yaml"],
)
def test_wrong_usage(words):
    assert run(f"--recreate {words}", None).code == 2
