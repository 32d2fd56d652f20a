"""Custom kinds, `--uses` and the gates, on a cluster."""

import secrets
import time

import pytest

from tests.support.extensions import custom_resource, with_selectors
from tests.support.kube import eventually
from tests.support.relay import status
from tests.support.workloads import deployment, match, owned_by, pod, service, template

WEB = {"app": "web"}


def uses(kube, words):
    done = kube.report(f"--uses {words} -n {kube.namespace}")
    assert done.code == 0, done.text
    return [
        (u["object"]["name"], u["field"], u["selects"], u["requirement"], u["matches"])
        for u in done.report["uses"]
    ]


def test_a_kind_that_was_invented_a_moment_ago(kube, relay):
    pod(kube, "a", WEB)
    del kube.env["XDG_CACHE_HOME"]
    assert kube.foresee("pod a app-") == []
    group = f"x{secrets.token_hex(3)}.example.com"
    with custom_resource(kube.plane, group, "Sweeper", with_selectors("podSelector")):
        kube.create(f"{group}/v1", "Sweeper", "s", spec={"podSelector": match(**WEB)})
        said = [f"warning: sweeper.{group}/s: spec.podSelector stops selecting pod/a"]
        assert (kube.foresee("pod a app-"), kube.foresee("pod a x=1")) == (said, [])
        assert uses(kube, "app") == [("s", "spec.podSelector", "Pod", "app=web", 1)]

        eventually(lambda: f"apis/{group}/v1" in kube.get("/openapi/v3")["paths"])
        kube.foresee("pod a app-")
        relay.requests.clear()
        assert (kube.foresee("pod a app-"), len(relay.seen("schema"))) == (said, 1)
        cache = kube.folder / ".cache/kubectl-safelabel"
        for file in cache.iterdir():
            file.write_bytes(file.read_bytes().replace(b"Pod", b"Poe"))
        assert kube.foresee("pod a app-") == said
        kube.env["XDG_CACHE_HOME"] = str(kube.write("no-folder", ""))
        assert kube.foresee("pod a app-") == said


@pytest.mark.parametrize("fault", ["fails", "hangs", "forbidden"])
def test_an_add_on_that_cannot_be_listed_is_one_note_and_blocks_only_on_request(kube, relay, fault):
    path = kube.node("x")

    def rule(request):
        if request.name != "machineconfigpools":
            return relay.forward(request)
        return time.sleep(1.5) if fault == "hangs" else status(500 if fault == "fails" else 403)

    relay.rule = rule
    stopped = kube.report("node x a=1 --request-timeout=1s --fail-on not-checked")
    assert (stopped.code, kube.labels(path)) == (1, {})
    done = kube.report("node x a=1 --request-timeout=1s")
    assert (done.code, done.findings, kube.labels(path)) == (0, [("note", "not-checked")], {"a": "1"})


def test_what_could_not_have_been_found_is_said(kube):
    assert kube.report("--uses app -n nope").said == ["warning: there is no namespace nope"]
    path = kube.node("x")
    done = kube.report("node x a=1 --no-impact --fail-on pod-placement,not-checked")
    assert (done.code, done.findings[0], kube.labels(path)) == (1, ("note", "not-checked"), {})


def test_uses_counts_and_folds(kube):
    top = deployment(
        kube,
        "web",
        WEB,
        pod_spec={
            "topologySpreadConstraints": [
                {"topologyKey": "x.io/zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            ]
        },
    )
    spec = {"selector": match(**WEB), "template": template(WEB)}
    replicas = kube.create(
        "apps/v1", "ReplicaSet", "web-a", metadata={"ownerReferences": owned_by(kube, top)}, spec=spec
    )
    for name in "ab":
        pod(kube, name, WEB, owner=replicas)
    service(kube, "api", {"app": "api"})
    web = ("web", "spec.selector", "Pod", "app=web", 2)
    assert uses(kube, "app") == [web, ("api", "spec.selector", "Pod", "app=api", 0)]
    assert (uses(kube, "app=web"), uses(kube, "unread")) == ([web], [])
    assert [use[3] for use in uses(kube, "'x.io/*'")] == ["x.io/zone"]
    assert f"{kube.namespace} service/api spec.selector app=api 0 pods" in " ".join(
        kube.run("--uses app").out.split()
    )


@pytest.mark.parametrize(
    ("words", "code", "labels"),
    [
        ("app- --allow service-endpoints", 0, {}),
        ("app- --allow network-policy", 1, WEB),
        ("app- --yes --partial --fail-on network-policy,service-endpoints", 1, WEB),
        ("app- a=b/c --allow service-endpoints,invalid-value", 1, WEB),
        ("app- --allow service-endpoint", 2, WEB),
    ],
)
def test_gates(kube, words, code, labels):
    service(kube, "checkout", WEB)
    path = pod(kube, "a", WEB)
    done = kube.run(f"pod a {words}")
    assert (done.code, kube.labels(path), "did you mean service-endpoints" in done.err) == (
        code,
        labels,
        code == 2,
    )


@pytest.mark.parametrize(
    ("value", "flags", "code"),
    [("b/c", "--allow invalid-value", 0), ("b, a: b", "--fail-on duplicate-key", 1), ("b, a: b", "", 0)],
)
def test_gates_on_a_check(shell, value, flags, code):
    done = shell.run(
        f"--check -f - {flags}", stdin=f"apiVersion: v1\nkind: Pod\nmetadata: {{labels: {{a: {value}}}}}"
    )
    assert (done.code, "<stdin>:3" in done.err) == (code, True)


def test_many_namespaces_cost_one_list_of_each_kind(kube, relay):
    for _ in range(6):
        pod(kube, "a", {kube.namespace: "1"}, namespace=kube.new_namespace())
    assert kube.run(f"pods -A -l {kube.namespace} a=1 --dry-run").code == 0
    assert not any("/namespaces/" in request.path for request in relay.seen("list"))


def test_notes_and_server_warnings_name_their_objects(kube):
    other = kube.new_namespace()
    for namespace in (kube.namespace, other):
        kube.configmap("c", {kube.namespace: "1"}, namespace=namespace)
    [said] = kube.report(f"cm -A -l {kube.namespace} outdated=1").said
    assert all(f"configmap/c in {namespace}" in said for namespace in (kube.namespace, other))
