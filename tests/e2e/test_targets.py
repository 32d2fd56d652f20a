"""Finding the objects."""

import json

import pytest

from tests.support.relay import Reply, serving


def manifest(name, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def names(done):
    return [row["object"]["name"] for row in done.rows]


def test_an_ambiguous_type_is_refused_with_its_candidates(kube):
    path = kube.create("example.org/v1", "Gadget", "g")
    kube.create("example.com/v1", "Gadget", "g")
    done = kube.report("gadgets g a=1")
    assert (done.code, done.findings) == (1, [("error", "ambiguous-type")])
    assert "gadgets.example.com or gadgets.example.org" in done.err
    assert (kube.run("gadgets.example.org g a=1").code, kube.labels(path)) == (0, {"a": "1"})


def test_an_unknown_type_gets_the_likely_one_and_stops_the_rest(kube):
    path = kube.configmap("c")
    done = kube.report("cm/c confgmaps/c a=1")
    assert (done.code, done.findings, kube.labels(path)) == (1, [("error", "no-such-type")], {})
    assert "try configmaps" in done.err


@pytest.mark.parametrize(
    "target", [["cm", ""], ["cm/"], ["cm", ".."], ["cm/a/b"], ["cm", "a%2Fb"], ["cm/c", "-n.."]]
)
def test_what_is_never_a_name_is_never_sent(kube, relay, target):
    done = kube.report([*target, "a=1"])
    assert (done.code, done.findings, relay.requests) == (1, [("error", "invalid-name")], [])


def test_odd_names_stay_text_in_the_url_and_on_the_terminal(kube):
    name = "Odd: ?#, \x1b[31m\n"
    path = kube.create("rbac.authorization.k8s.io/v1", "Role", name)
    done = kube.run(["role", name, "a=1"])
    assert (done.code, kube.labels(path)) == (0, {"a": "1"})
    assert "Odd: ?#, \\x1b[31m\\n" in done.out
    assert "\x1b" not in done.text


def test_lists_are_paged_and_metadata_only_and_rows_keep_their_order(kube, relay):
    kube.configmaps(510)
    done = kube.report("cm --all a=1 --dry-run=client --no-impact")
    assert names(done) == [f"c{n:04}" for n in range(510)]
    assert ["as=PartialObjectMetadataList" in r.headers["Accept"] for r in relay.seen("list")] == [True, True]


def test_all_namespaces_adds_a_column(kube):
    kube.configmap("c", {"mine": kube.namespace})
    done = kube.run(f"cm -A -l mine={kube.namespace} a=1")
    assert [line.split()[:2] for line in done.out.splitlines()] == [
        ["NAMESPACE", "OBJECT"],
        [kube.namespace, "configmap/c"],
    ]


def test_a_missing_object_can_be_ignored(kube):
    kube.configmap("c")
    done = kube.report("cm missing c a=1 --ignore-not-found")
    assert (done.code, done.results) == (0, ["skipped", "added"])


def test_a_url_gets_no_cluster_credentials_and_keeps_its_own_secret(kube):
    path, seen = kube.configmap("c"), []

    def answer(request):
        seen.append(request.headers.get("Authorization"))
        return Reply(200 if request.name == "c.json" else 404, json.dumps(manifest("c")).encode())

    with serving(answer) as url:
        assert kube.run(f"-f {url}/c.json a=1").code == 0
        missing = kube.report(f"-f {url.replace('//', '//me:s3cret@')}/gone?token=s3cret a=1")
    assert (kube.labels(path), seen) == ({"a": "1"}, [None, "Basic bWU6czNjcmV0"])
    assert (missing.code, "404" in missing.err, "s3cret" in missing.text) == (1, True, False)


def test_each_bad_file_is_reported_and_nothing_is_written(kube):
    path = kube.configmap("c")
    kube.write("good.json", manifest("c"))
    kube.write("bad.yaml", "a: [\n")
    done = kube.report("-f good.json,bad.yaml -f missing.yaml a=1")
    assert (done.code, kube.labels(path)) == (1, {})
    assert [(f["code"], f["file"]) for f in done.report["findings"]] == [
        ("syntax", "bad.yaml"),
        ("unreadable", "missing.yaml"),
    ]
