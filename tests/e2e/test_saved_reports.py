"""What earlier releases saved, and what is large or damaged."""

import json

import pytest

from tests.support.saved import adopt, in_history

START = {"a": "old", "b": ""}


FIRST_RELEASE = ["clean", "partial", "interrupted", "killed", "half-undone"]
SECOND_RELEASE = ["abec4b6/rename", "abec4b6/killed", "abec4b6/half-undone"]


@pytest.mark.parametrize("run", [*FIRST_RELEASE, *SECOND_RELEASE])
def test_a_record_of_an_earlier_release_is_listed_and_undone_whole(kube, run):
    record = adopt(kube, f"{run}-record")
    in_history(kube, record)
    assert [past["summary"] for past in kube.report("--history").report["runs"]] == [record["summary"]]
    assert len(kube.run("--history abcdef --no-headers").out.splitlines()) == len(record["results"])
    assert (kube.run("--undo").code, list(kube.all_labels().values())) == (0, [START] * 3)


@pytest.mark.parametrize("run", ["clean", "partial", "interrupted"])
def test_so_is_a_report(kube, run):
    done = kube.run("--undo -", stdin=json.dumps(adopt(kube, f"{run}-report"), indent=2))
    assert (done.code, list(kube.all_labels().values())) == (0, [START] * 3)


def test_a_record_of_any_size_opens(kube):
    report = adopt(kube, "clean-record")
    report["results"][0]["reason"] = "x" * 70 * 2**20
    in_history(kube, report)
    assert (kube.run("--undo").code, list(kube.all_labels().values())) == (0, [START] * 3)


@pytest.mark.parametrize(
    "damage", ["", "{", '{"apiVersion": "safelabel/v1", "kind": "LabelReport", "results": [{']
)
def test_a_damaged_newest_record_stops_a_bare_undo_and_blocks_no_other(kube, damage):
    path = kube.configmap("c")
    earlier = kube.report("cm c a=1").report["run"]["id"]
    damaged = in_history(kube, damage, "29990101T000000.000000Z-abcdef")
    done = kube.run("--undo")
    assert (done.code, kube.labels(path)) == (1, {"a": "1"})
    assert "abcdef" in done.err and f"--undo {earlier}" in done.err
    assert f"{damaged}: warning" in kube.run("--history").err
    assert (kube.run(f"--undo {earlier}").code, kube.labels(path)) == (0, {})


def test_a_damaged_record_of_another_cluster_stops_nothing(kube):
    path = kube.configmap("c")
    kube.run("cm c a=1")
    in_history(kube, '{"server": "https://other", "res', "29990101T000000.000000Z-abcdef")
    assert (kube.run("--undo").code, kube.labels(path)) == (0, {})
