"""--recreate with manifests, on the real controllers."""

import shlex

import pytest

from scripts import tools
from tests.support import manifests, recreating
from tests.support.kube import eventually, execute
from tests.support.kubelet import kubelet
from tests.support.manifests import as_yaml
from tests.support.recreating import (
    RECREATE,
    WORKLOADS,
    assert_pods_kept,
    assert_untouched,
    assert_whole,
    install,
    install_with_history,
    owners,
    path_of,
    settle,
    snapshot,
    uids,
    workload,
)
from tests.support.terminal import on_terminal
from tests.support.workloads import owned_by

NAMES = {"Deployment": "web", "StatefulSet": "db", "DaemonSet": "agent"}


@pytest.fixture(scope="module")
def plane():
    with recreating.cluster() as plane:
        yield plane


@pytest.fixture(autouse=True)
def pods_start(kube):
    with kubelet(kube):
        yield


def release(key, pod_keys=("old", "new")):
    """Return the manifests of one workload of each kind. They leave the replicas to the user."""
    return as_yaml(*(workload(kind, name, key, pod_keys) for kind, name in NAMES.items()))


def with_kubectl(flags):
    return lambda kube, text: kube.kubectl(f"apply {flags} -f -", text)


def with_helm(folder):
    def deploy(kube, text):
        kube.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
        kube.write("chart/templates/all.yaml", text)
        return execute(
            [folder() / "helm", "upgrade", "--install", "shop", "chart"], kube.env, cwd=kube.folder
        )

    return deploy


INSTALLERS = {
    "client-side apply": with_kubectl(""),
    "server-side apply": with_kubectl("--server-side"),
    "Helm 3": with_helm(tools.helm_3),
    "Helm 4": with_helm(tools.helm_and_sops),
}


def scale_and_label_by_hand(kube):
    assert kube.kubectl("scale deploy/web sts/db --replicas 2").code == 0
    assert kube.kubectl("label deploy/web sts/db ds/agent by=hand").code == 0
    settle(kube)


def assert_changes_by_hand_kept(kube):
    bodies = [kube.get(path_of(kube, kind, name)) for kind, name in NAMES.items()]
    assert [body["metadata"]["labels"]["by"] for body in bodies] == ["hand"] * 3
    assert [body["spec"].get("replicas") for body in bodies] == [2, 2, None]


@pytest.mark.parametrize("deploy", INSTALLERS.values(), ids=INSTALLERS)
def test_a_refused_upgrade_is_accepted_afterwards_and_no_pod_restarts(kube, deploy):
    assert deploy(kube, release("old")).code == 0
    scale_and_label_by_hand(kube)
    refused = deploy(kube, release("new"))
    assert (refused.code, "field is immutable" in refused.err) == (1, True)
    before = snapshot(kube)

    done = kube.report("--recreate -f - --yes", stdin=release("new"))
    assert (done.code, ("warning", "recreated") in done.findings) == (0, True), done.text
    assert {row["object"]["kind"] for row in done.rows} == set(WORKLOADS)
    assert_whole(kube, before)

    accepted = deploy(kube, release("new"))
    assert accepted.code == 0, accepted.err
    settle(kube)
    assert_pods_kept(kube, before)
    assert_changes_by_hand_kept(kube)


@pytest.mark.parametrize("deploy", INSTALLERS.values(), ids=INSTALLERS)
def test_pods_that_lack_the_new_key_get_it_first_and_the_upgrade_drops_the_old(kube, deploy):
    assert deploy(kube, release("old", ["old"])).code == 0
    scale_and_label_by_hand(kube)
    before = snapshot(kube)

    done = kube.report("--recreate -f - --yes", stdin=release("new", ["new"]))
    assert done.code == 0, done.text
    accepted = deploy(kube, release("new", ["new"]))
    assert accepted.code == 0, accepted.err
    settle(kube)

    after = snapshot(kube)
    pods = [after[key]["metadata"]["labels"] for key in uids(after, "Pod")]
    assert sorted(labels["new"] for labels in pods) == ["agent", "db", "db", "web", "web"]
    assert not any("old" in labels for labels in pods)
    assert uids(after, "PersistentVolumeClaim") == uids(before, "PersistentVolumeClaim")
    assert {key[0] for key, references in owners(after).items() if not references} == {
        *WORKLOADS,
        "PersistentVolumeClaim",
    }
    assert_changes_by_hand_kept(kube)


@pytest.mark.parametrize("kind", WORKLOADS)
def test_old_revisions_and_other_owned_objects_keep_their_owner(kube, kind):
    install_with_history(kube, kind)
    path = path_of(kube, kind, "web")
    [owner] = owned_by(kube, path)
    kube.configmap("controlled", metadata={"ownerReferences": [owner]})
    kube.configmap("owned", metadata={"ownerReferences": [owner | {"controller": False}]})
    before, history = snapshot(kube), kube.kubectl(f"rollout history {kind}/web").out

    assert kube.run(RECREATE).code == 0
    assert_whole(kube, before)
    assert kube.kubectl(f"rollout history {kind}/web").out == history

    # A DaemonSet that forgot its template's generation would take its old pods for new ones.
    for number in ("1", "2"):
        pods = uids(snapshot(kube), "Pod")
        kube.patch(path, {"spec": {"template": {"metadata": {"annotations": {"restart": number}}}}})
        settle(kube)
        assert set(uids(snapshot(kube), "Pod").values()).isdisjoint(pods.values())


def test_claims_that_go_with_their_statefulset_are_kept(kube):
    policy = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}
    install(kube, workload("StatefulSet", "db", "old", **policy))
    eventually(lambda: owners(snapshot(kube))["PersistentVolumeClaim", "data-db-0"])
    before = snapshot(kube)
    kube.write("new.yaml", as_yaml(workload("StatefulSet", "db", "new", **policy)))
    assert kube.run(RECREATE).code == 0
    assert_whole(kube, before)


def test_a_kustomization_gives_its_selectors_and_nothing_else(kube):
    install(kube, workload("Deployment", "web", "old"))
    before = snapshot(kube)
    changed = workload("Deployment", "web", "new", replicas=5, pod_spec={"hostname": "other"})
    changed["metadata"]["labels"] = {"version": "2"}
    del changed["spec"]["selector"]["matchLabels"]["new"]
    kube.write("app/all.yaml", as_yaml(changed, manifests.configmap()))
    labels = [{"pairs": {"new": "web"}, "includeSelectors": True}]
    kube.write("app/kustomization.yaml", as_yaml({"resources": ["all.yaml"], "labels": labels}))
    done = kube.run("--recreate -k app --yes")
    assert done.code == 0, done.text
    assert_whole(kube, before)


def test_only_the_claim_template_s_labels_differ(kube):
    install(kube, workload("StatefulSet", "db", "old"))
    before, changed = snapshot(kube), workload("StatefulSet", "db", "old")
    changed["spec"]["volumeClaimTemplates"][0]["metadata"]["labels"] = {"chart": "db-2"}
    kube.write("new.yaml", as_yaml(changed))
    assert kube.kubectl("apply -f new.yaml").code == 1
    assert kube.run(RECREATE).code == 0
    assert kube.kubectl("apply -f new.yaml").code == 0
    settle(kube)
    assert_pods_kept(kube, before)


def test_a_workload_that_is_scaled_to_zero_stays_so(kube):
    install(kube, *(workload(kind, NAMES[kind], "old", replicas=0) for kind in ("Deployment", "StatefulSet")))
    before = snapshot(kube)
    assert kube.run("--recreate -f - --yes", release("new")).code == 0
    assert_whole(kube, before)


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_pods_that_no_rollout_replaces_get_the_new_key_where_they_are(kube, kind):
    install(kube, workload(kind, "web", "old", ["old"], updateStrategy={"type": "OnDelete"}))
    before, path = snapshot(kube), path_of(kube, kind, "web")
    kube.write("new.yaml", as_yaml(workload(kind, "web", "new", updateStrategy={"type": "OnDelete"})))
    done = kube.run(RECREATE)
    assert done.code == 0, done.text
    eventually(lambda: kube.get(path)["status"].get("observedGeneration"))
    assert_pods_kept(kube, before)
    after = snapshot(kube)
    assert all(owners(after)[key] for key in uids(after, "Pod", "ControllerRevision"))
    assert kube.kubectl("apply -f new.yaml").code == 0


@pytest.mark.parametrize("flags", ["", "--yes"])
def test_nothing_to_recreate(kube, flags):
    install(kube, workload("Deployment", "web", "old"))
    before = snapshot(kube)
    # The StatefulSet and the DaemonSet do not exist yet.
    done = kube.report(f"--recreate -f - {flags}", stdin=release("old"))
    assert (done.code, done.report["changed"]) == (0, False), done.text
    assert_untouched(kube, before)


@pytest.mark.parametrize(("flags", "code"), [("", 1), ("--dry-run", 0), ("--dry-run=server --yes", 0)])
def test_without_consent_it_only_shows_the_plan(kube, flags, code):
    install(kube, workload("Deployment", "web", "old"), workload("StatefulSet", "db", "old", ["old"]))
    before = snapshot(kube)
    done = kube.report(f"--recreate -f - {flags}", stdin=release("new"))
    assert done.code == code, done.text
    assert {row["object"]["name"] for row in done.rows} == {"web", "db"}
    assert_untouched(kube, before)


def test_a_terminal_lists_the_workloads_and_asks_once(kube):
    install(kube, workload("Deployment", "web", "old"), workload("DaemonSet", "agent", "old"))
    before = snapshot(kube)
    kube.write("new.yaml", release("new"))
    declined = on_terminal(kube, "--recreate -f new.yaml", "[y/N]", "n\n")
    plan = declined.out.partition("[y/N]")[0]
    assert (declined.code, "web" in plan, "agent" in plan) == (1, True, True)
    assert_untouched(kube, before)
    agreed = on_terminal(kube, "--recreate -f new.yaml", "[y/N]", "y\n")
    assert (agreed.code, agreed.out.count("[y/N]")) == (0, 1)
    assert_whole(kube, before)


def test_undo_refuses_and_the_old_manifest_is_the_way_back(kube):
    install(kube, workload("Deployment", "web", "old"), workload("DaemonSet", "agent", "old"))
    before = snapshot(kube)
    done = kube.run("--recreate -f - --yes", release("new"))
    assert (done.code, "--undo" in done.text) == (0, False), done.text
    settle(kube)
    recreated = snapshot(kube)
    refused = kube.run("--undo")
    assert (refused.code, "--recreate" in refused.text) == (1, True), refused.text
    assert_untouched(kube, recreated)
    assert kube.run("--recreate -f - --yes", release("old")).code == 0
    assert_whole(kube, before, "old")


def test_the_edit_role_is_enough_but_is_warned_of_the_history_that_it_loses(kube):
    install_with_history(kube, "StatefulSet")
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "edit"}
    subjects = [{"kind": "User", "name": "dev"}]
    kube.create("rbac.authorization.k8s.io/v1", "RoleBinding", "dev", roleRef=role, subjects=subjects)
    eventually(lambda: kube.kubectl("auth can-i delete sts --as dev").code == 0)
    before = snapshot(kube)
    done = kube.report(f"{RECREATE} --as dev")
    assert done.code == 0, done.text
    warnings = [line.lower() for line in done.said if line.startswith("warning")]
    assert any("controllerrevision" in line for line in warnings), done.said
    settle(kube)
    assert_pods_kept(kube, before)
    assert kube.get(path_of(kube, "StatefulSet", "web"))["spec"]["selector"] == {
        "matchLabels": {"new": "web"}
    }


def test_the_suggestion_of_a_diff_works_as_printed(kube):
    install(kube, workload("Deployment", "web", "old"))
    before = snapshot(kube)
    kube.write("next release.yaml", as_yaml(workload("Deployment", "web", "new")))
    findings = kube.report("--diff -f 'next release.yaml'").report["findings"]
    [suggestion] = [own["suggestion"] for own in findings if own["code"] == "immutable-selector"]
    command = shlex.split(suggestion)
    assert command[:2] == ["kubectl", "safelabel"]
    done = on_terminal(kube, command[2:], "[y/N]", "y\n")
    assert done.code == 0, done.out
    assert_whole(kube, before)
