"""Arguments on which `kubectl label` misleads."""

import json

import pytest


def test_a_mixed_edit_prints_its_table(kube):
    node = kube.node("x", {"zone": "us-east", "cluster": "green"})
    done = kube.run("node/x zone- cluster=blue node-role.kubernetes.io/infra= d- --overwrite")
    assert done == (
        0,
        "OBJECT   LABEL                           RESULT      BEFORE    AFTER\n"
        "node/x   zone                            removed     us-east   <none>\n"
        "node/x   cluster                         modified    green     blue\n"
        'node/x   node-role.kubernetes.io/infra   added       <none>    ""\n'
        "node/x   d                               not found   <none>    <none>\n",
        "1 added, 1 modified, 1 removed, 1 not found\n",
    )
    assert kube.labels(node) == {"cluster": "blue", "node-role.kubernetes.io/infra": ""}


def test_a_rejection_prints_its_table_and_sends_nothing(kube, relay):
    done = kube.run("node/x team=pay foo=bar/baz")
    reason = (
        'value "bar/baz" has "/" at position 4, but may hold only letters, digits, "-", "_" and ".";'
        " try foo=bar-baz\n"
    )
    assert done == (
        1,
        "OBJECT   LABEL   RESULT     DETAIL\n"
        "node/x   team    skipped    valid, not sent\n"
        f"node/x   foo     rejected   {reason}",
        f'error: node/x: "foo" rejected: {reason}Nothing was changed: 1 rejected, 1 skipped\n',
    )
    assert relay.requests == []


def test_a_mixed_edit_is_one_write_and_no_change_is_none(kube, relay):
    path = kube.configmap("c", {"a": "1", "b": "1"})
    assert kube.report("configmap c c a- b=2 c=3 --overwrite --no-impact").code == 0
    assert sorted(request.step for request in relay.requests) == ["discovery", "get", "rehearsal", "write"]
    assert kube.labels(path) == {"b": "2", "c": "3"}
    assert kube.report("configmap c a- b=2").results == ["not found", "unchanged"]
    assert {request.step for request in relay.requests[4:]} <= {"discovery", "schema", "get"}


def test_a_removal_with_an_addition_reports_both(kube):
    path = kube.configmap("c", {"zone": "a"})
    assert kube.report("cm c zone- e=f").results == ["removed", "added"]
    assert kube.report("cm c e- longer=value").results == ["removed", "added"]
    assert kube.labels(path) == {"longer": "value"}


def test_the_same_label_twice_is_unchanged(kube):
    kube.configmap("c")
    assert [kube.report("cm c a=b").results for _ in range(2)] == [["added"], ["unchanged"]]


def test_json_stays_clean_when_a_label_is_not_found(kube):
    kube.configmap("c")
    done = kube.run("cm c nope- -o json")
    assert (done.code, json.loads(done.out)["metadata"]["name"]) == (0, "c")
    assert "not found" in done.err


@pytest.mark.parametrize(
    ("words", "reason", "suggestion"),
    [
        (["bad key!=x", "--dry-run=client"], "a space at position 4", "bad-key=x"),
        (["branch=feature/x"], '"/" at position 8', "branch=feature-x"),
        (["v=1.0.0+a056a76"], '"+" at position 6', "v=1.0.0_a056a76"),
        (["owner=team@example.com"], "an annotation can hold it", "owner=team-example.com"),
        (["url=https://example.com/a"], "an annotation can hold it", "url=https-example.com-a"),
        (["sha=" + "a" * 62 + "-b"], "64 characters long, but the limit is 63", "sha=" + "a" * 62),
        (["Example.com/x=1"], '"E" at position 1', "example.com/x=1"),
        (["a=1,b=2"], "write a=1 b=2", None),
        (["a:b"], 'a label takes "="', "a=b"),
        (["zone=-"], "to remove a label", "zone-"),
        (["l*-"], "no wildcards", None),
        (["a=b\r"], "a carriage return at position 2", "a=b"),
        (["a=\u201cb\u201d"], "left double quotation mark (U+201C)", "a=b"),
        (["a=b\u00a0"], "no-break space (U+00A0)", "a=b"),
        (["a=1", "a=2"], 'key "a" is given twice', None),
        (["a=1", "a-"], 'key "a" is given twice', None),
        (["node-role.kubernetes.io/infra"], 'has no "="', "node-role.kubernetes.io/infra="),
    ],
)
def test_rejected_arguments(kube, relay, words, reason, suggestion):
    done = kube.report(["node/x", *words])
    (row,) = done.rows
    assert (done.code, row["result"], row["suggestion"], row["object"]) == (1, "rejected", suggestion, None)
    assert reason in row["reason"]
    assert relay.requests == []


def test_every_fault_is_reported_at_once(shell):
    done = shell.report("node/My-node 'bad key!=x' b=x/y c=a@b")
    assert (done.code, done.results) == (1, ["rejected"] * 3)
    assert [finding["suggestion"] for finding in done.report["findings"]] == ["try node/my-node"]


def test_a_forgotten_equals_sign_writes_nothing(kube):
    path = kube.configmap("c")
    done = kube.report("cm c envprod x=1")
    assert (done.code, done.results, kube.labels(path)) == (1, ["skipped", "failed"], {})


def test_an_empty_value_is_set_and_shown(kube):
    path = kube.configmap("c")
    assert kube.run("cm c env= v=1.10 --no-headers").out.splitlines() == [
        'configmap/c   env   added   <none>   ""',
        "configmap/c   v     added   <none>   1.10",
    ]
    assert kube.labels(path) == {"env": "", "v": "1.10"}


def test_a_role_with_a_value_gets_a_note(kube):
    kube.node("x", {"node-role.kubernetes.io/worker": ""})
    done = kube.report("node/x node-role.kubernetes.io/worker=true --overwrite")
    assert (done.code, done.results, done.findings) == (0, ["modified"], [("note", "role-label")])
    assert "empty by design" in done.err


def test_a_near_miss_is_added_with_a_warning(kube):
    done = kube.report(f"ns {kube.namespace} pod-security.kubernetes.io/enfroce=restricted")
    assert (done.code, done.results, done.findings) == (0, ["added"], [("warning", "near-miss")])
    assert '"pod-security.kubernetes.io/enforce" was probably meant' in done.err


def test_a_name_with_capitals_gets_the_rule_and_the_name_that_exists(kube):
    assert "try" not in kube.report("node/My-node-0 a=b").rows[0]["reason"]
    node = kube.node("my-node-0")
    done = kube.report("node/My-node-0 a=b --ignore-not-found")
    assert (done.code, kube.labels(node)) == (1, {})
    assert "lowercase" in done.rows[0]["reason"]
    assert done.rows[0]["reason"].endswith("try node/my-node-0")


@pytest.mark.parametrize("flags", ["", "--no-preflight", "--dry-run=server"])
def test_a_label_that_the_server_keeps_is_overridden(kube, flags):
    done = kube.report(f"ns default kubernetes.io/metadata.name- {flags}")
    assert (done.code, done.results, done.report["changed"]) == (1, ["overridden"], False)
    assert done.rows[0]["after"] == "default"


def test_no_match_says_so(kube):
    done = kube.run("cm -l no=match a=b")
    assert (done.code, done.out) == (1, "")
    assert 'found no cm matching "no=match"' in done.err
    assert kube.run("cm -l no=match a=b --ignore-not-found").code == 0


@pytest.mark.parametrize(
    ("third", "reason"), [({"frozen": "1"}, "this object is frozen"), ({"a": "old"}, "add --overwrite")]
)
def test_one_refusal_among_five_writes_none(kube, third, reason):
    for n in range(5):
        kube.configmap(f"c{n}", third if n == 2 else None)
    before = kube.all_labels()
    done = kube.report("cm --all a=new")
    assert (done.code, done.results) == (1, ["skipped", "skipped", "rejected", "skipped", "skipped"])
    assert reason in done.rows[2]["reason"]
    assert kube.all_labels() == before
