"""What selects a pod, or the pods of a template."""

import pytest

from tests.support.relay import status
from tests.support.workloads import deployment, match, network_policy, pod, service, template

WEB = {"app": "web"}


@pytest.fixture
def checkout(kube):
    service(kube, "checkout", WEB)
    return [pod(kube, name, WEB | {"team": "pay"}) for name in "ab"]


def test_emptying_a_service_is_rejected_and_only_the_labels_at_fault_are_named(kube, checkout):
    done = kube.report("pod --all app- team-")
    assert (done.code, done.results) == (1, ["rejected", "skipped"] * 2)
    assert done.said[0] == "disruptive: service/checkout: 2 ready pods -> 0"
    assert "warning" not in done.err
    assert done.report["findings"][0]["object"]["name"] == "checkout"
    assert "--yes" in done.rows[0]["reason"]
    assert [kube.labels(path) for path in checkout] == [WEB | {"team": "pay"}] * 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("pod --all team- x=1", []),
        ("pod a app-", ["warning: service/checkout: 2 ready pods -> 1"]),
        ("pod spare app=web", ["note: service/checkout: 2 ready pods -> 3"]),
        ("pod starting app-", ["warning: service/checkout: stops selecting pod/starting"]),
        ("pod a b app=api", ["disruptive: service/checkout: 2 ready pods -> 0"]),
    ],
)
def test_a_service_counts_its_ready_pods(kube, checkout, words, said):
    pod(kube, "spare", {})
    pod(kube, "starting", WEB, "Pending")
    service(kube, "by-hand", None)
    service(kube, "alias", WEB, type="ExternalName", externalName="example.com")
    service(kube, "elsewhere", WEB, namespace=kube.new_namespace())
    assert kube.foresee(words) == said


def test_a_service_that_publishes_unready_pods_counts_them(kube):
    service(kube, "peers", WEB, publishNotReadyAddresses=True)
    pod(kube, "a", WEB, "Running")
    pod(kube, "done", WEB, "Succeeded")
    assert kube.foresee("pod a app-") == ["disruptive: service/peers: 1 ready pod -> 0"]


def test_a_run_is_judged_as_a_whole(kube, checkout):
    pod(kube, "green", {})
    done = kube.report("--batch -", stdin="pod a b app-\npod green app=web\n")
    assert (done.code, done.said) == (0, ["warning: service/checkout: 2 ready pods -> 1"])


def test_in_a_swap_the_newcomers_are_written_first_and_their_failure_holds_back_the_rest(
    kube, checkout, relay
):
    green, swap = pod(kube, "green", {}), "pod a b app-\npod green app=web\n"
    relay.rule = lambda r: status(403) if (r.step, r.name) == ("write", "green") else relay.forward(r)
    assert kube.report("--batch -", stdin=swap).results == ["skipped", "skipped", "rejected"]
    assert [kube.labels(path).get("app") for path in (*checkout, green)] == ["web", "web", None]


def test_what_partial_leaves_is_judged_again(kube):
    """The pod that would have kept `front` alive is the one that may not leave `back`."""
    service(kube, "front", {"tier": "front"})
    service(kube, "back", {"tier": "back"})
    a, b = pod(kube, "a", {"tier": "front"}), pod(kube, "b", {"tier": "back"})
    done = kube.report("--batch - --partial --overwrite", stdin="pod a tier- x=1\npod b tier=front\n")
    assert (done.code, done.results) == (4, ["rejected", "added", "rejected"])
    assert done.said == [f"disruptive: service/{name}: 1 ready pod -> 0" for name in ("back", "front")]
    assert (kube.labels(a), kube.labels(b)) == ({"tier": "front", "x": "1"}, {"tier": "back"})


def test_a_partial_dry_run_reports_only_what_is_left(kube, checkout):
    done = kube.report("pod --all app- x=1 --partial --dry-run=server")
    assert [(row["result"], row["after"]) for row in done.rows] == [("rejected", "web"), ("added", "1")] * 2


def test_a_rollout_that_empties_a_service_is_disruptive_and_a_rollout_alone_is_not(kube):
    labels = WEB | {"tier": "front"}
    deployment(kube, "web", WEB, labels)
    pod(kube, "web-1", labels, owner=deployment(kube, "web-abc", WEB, labels, "ReplicaSet"))
    service(kube, "front", {"tier": "front"})
    assert kube.foresee("deploy/web team=pay --for pods") == []
    assert kube.foresee("deploy/web tier- --for pods") == ["disruptive: service/front: 1 ready pod -> 0"]
    assert kube.foresee("rs/web-abc tier- --for pods") == [
        "warning: service/front: stops selecting the new pods of replicaset.apps/web-abc"
    ]
    pod(kube, "canary-1", labels, owner=deployment(kube, "web-canary-abc", WEB, labels, "ReplicaSet"))
    assert kube.foresee("deploy/web tier- --for pods") == ["warning: service/front: 2 ready pods -> 1"]


def test_a_controller_lets_go_of_a_pod_that_stops_matching(kube):
    owner = deployment(kube, "web", WEB, kind="ReplicaSet")
    pod(kube, "a", WEB | {"team": "pay"}, owner=owner)
    pod(kube, "ended", WEB, "Failed", owner=owner)
    assert kube.foresee("pod --all team-") == []
    assert kube.foresee("pod --all app-") == ["warning: replicaset.apps/web: orphans pod/a, and replaces it"]


@pytest.mark.parametrize(
    ("kind", "spec", "name", "node", "deletes"),
    [
        ("ReplicaSet", {"replicas": 1}, "stray", "x", True),
        ("ReplicaSet", {"replicas": 2}, "stray", "x", False),
        ("StatefulSet", {"replicas": 1}, "web-1", "x", True),
        ("StatefulSet", {"replicas": 2}, "web-1", "x", False),
        ("DaemonSet", {}, "stray", "x", True),
        ("DaemonSet", {}, "stray", "y", False),
    ],
)
def test_an_adoption_is_disruptive_if_it_costs_a_pod(kube, kind, spec, name, node, deletes):
    revision, owner = {"controller-revision-hash": "abc"}, deployment(kube, "web", WEB, kind=kind, **spec)
    pod(kube, "web-0", WEB | revision, owner=owner, nodeName="x")
    pod(kube, name, revision, nodeName=node)
    adopts = f"{kind.lower()}.apps/web: adopts pod/{name}"
    expected = f"disruptive: {adopts}, and then deletes 1 pod" if deletes else f"warning: {adopts}"
    assert kube.foresee(f"pod {name} app=web") == [expected]
    assert kube.foresee(f"pod {name} app=other") == []


def test_a_pod_that_one_controller_lets_go_is_adopted_by_another(kube):
    pod(kube, "a", WEB, owner=deployment(kube, "web", WEB, kind="ReplicaSet"))
    old = {"app": "old"}
    kube.create("v1", "ReplicationController", "old", spec={"replicas": 0, "template": template(old)})
    deployment(kube, "db", old, kind="StatefulSet")  # Which adopts only pods that bear its name.
    assert kube.foresee("pod a app=old") == [
        "disruptive: replicationcontroller/old: adopts pod/a, and then deletes 1 pod",
        "warning: replicaset.apps/web: orphans pod/a, and replaces it",
    ]


def test_network_policies_and_budgets(kube):
    pod(kube, "a", WEB | {"role": "client", "team": "pay"})
    client, policy = match(role="client"), "warning: networkpolicy.networking.k8s.io"
    network_policy(kube, "everyone")
    network_policy(kube, "web", podSelector=match(app="web"))
    network_policy(kube, "db", ingress=[{"from": [{"podSelector": client}]}])
    network_policy(kube, "either", ingress=[{"from": [{"podSelector": client}, {"podSelector": {}}]}])
    network_policy(
        kube, "far", ingress=[{"from": [{"podSelector": client, "namespaceSelector": match(a="b")}]}]
    )
    here = {
        "podSelector": client,
        "namespaceSelector": match(**{"kubernetes.io/metadata.name": kube.namespace}),
    }
    network_policy(kube, "near", egress=[{}, {"to": [here]}])
    kube.create("policy/v1", "PodDisruptionBudget", "web", spec={"selector": match(app="web")})
    assert kube.foresee("pod a team-") == []
    assert kube.foresee("pod a role-") == [
        f"{policy}/db: ingress rule 1 stops matching pod/a",
        f"{policy}/near: egress rule 2 stops matching pod/a",
    ]
    assert kube.foresee("pod a app-") == [
        f"{policy}/web: stops applying to pod/a",
        "warning: poddisruptionbudget.policy/web: stops covering pod/a",
    ]


def test_a_run_over_several_namespaces_names_them(kube):
    other = kube.new_namespace()
    for namespace in (kube.namespace, other):
        service(kube, "web", {"mine": "1"}, namespace)
        pod(kube, "a", {"mine": "1"}, namespace=namespace)
    assert set(kube.foresee("pod -A -l mine mine-")) == {
        f"disruptive: service/web in {namespace}: 1 ready pod -> 0" for namespace in (kube.namespace, other)
    }
