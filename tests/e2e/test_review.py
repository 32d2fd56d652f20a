"""`--apply`, `--history` and `--undo ID`."""

import json
import re
from pathlib import Path

import pytest

from tests.support.saved import adopt, in_history
from tests.support.terminal import on_terminal
from tests.support.workloads import pod, service

MINE = {"mine": "1"}


def plan(kube, words):
    return kube.write("plan.json", kube.report(f"{words} --dry-run=server").out)


def test_a_plan_touches_only_its_own_objects_and_can_be_applied_twice(kube):
    kube.configmap("a", MINE | {"old": "v"})
    plan(kube, "cm -l mine x=1 gone- --rename old=new --copy absent=other")
    kube.configmap("joined", MINE)
    first, second = kube.report("--apply plan.json"), kube.report("--apply plan.json")
    assert [(done.code, done.report["changed"]) for done in (first, second)] == [(0, True), (0, False)]
    assert kube.all_labels() == {"a": MINE | {"x": "1", "new": "v"}, "joined": MINE}


@pytest.mark.parametrize(("words", "hotfix"), [("x=1", {"x": "hot"}), ("--copy mine=x", {"mine": "hot"})])
def test_a_hotfix_is_spared(kube, relay, words, hotfix):
    paths = [kube.configmap(name, MINE) for name in "ab"]
    plan(kube, f"cm --all {words}")
    kube.relabel(paths[1], hotfix)
    done = kube.report("--apply plan.json")
    assert (done.code, done.results, relay.seen("write")) == (1, ["skipped", "rejected"], [])
    assert (kube.run("--apply plan.json --overwrite").code, kube.labels(paths[1])["x"]) == (0, "1")


def test_a_recreated_object_is_refused_by_name(kube):
    path = kube.configmap("a")
    plan(kube, "cm a x=1")
    kube.delete(path)
    kube.configmap("a")
    done = kube.run("--apply plan.json")
    assert (done.code, kube.labels(path), "configmap/a" in done.out) == (1, {}, True)


def test_impact_is_judged_as_the_cluster_is_now(kube):
    path = service(kube, "web", {"old": "v"})
    plan(kube, "svc web --for selectors --rename old=new")
    late = pod(kube, "late", {"old": "v"})
    assert kube.report("--apply plan.json").findings[0] == ("disruptive", "selection-changed")
    kube.relabel(late, {"new": "v"})
    assert (kube.run("--apply plan.json").code, kube.get(path)["spec"]["selector"]) == (0, {"new": "v"})


def test_a_plan_with_refusals_needs_partial(kube):
    path = kube.configmap("a")
    plan(kube, "cm a x=1 banned=1")
    assert (kube.run("--apply plan.json").code, kube.labels(path)) == (1, {})
    assert (kube.run("--apply plan.json --partial").code, kube.labels(path)) == (4, {"x": "1"})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("127.0.0.1", "127.0.0.2", "the current cluster is"),
        ('"summary"', "", "cut short"),
        (': "server"', ': "none"', "not from a dry run"),
    ],
)
def test_what_is_no_plan_for_this_cluster(kube, old, new, cause):
    path = kube.configmap("a")
    done = kube.report("--apply -", stdin=plan(kube, "cm a x=1").read_text().replace(old, new))
    assert (done.code, done.findings, cause in done.err, kube.labels(path)) == (
        1,
        [("error", "bad-report")],
        True,
        {},
    )


def test_the_first_releases_plans_and_records(kube):
    kube.write("plan.json", adopt(kube, "plan"))
    assert (kube.run("--apply plan.json --no-history").code, kube.all_labels()["c0000"]) == (
        0,
        {"a": "new", "c": "1"},
    )
    kube.clean_up()
    in_history(kube, adopt(kube, "clean-record"))
    in_history(kube, "{", "20260102T000000.000000Z-bad000")
    listing = kube.run("--history")
    assert (listing.out.splitlines()[1].split()[:2], "bad000.json: warning" in listing.err) == (
        ["abcdef", "2026-01-01T00:00:00Z"],
        True,
    )
    assert (kube.run("--undo abcdef").code, kube.all_labels()["c0000"]) == (0, {"a": "old", "b": ""})


def test_a_run_is_found_by_its_reason_and_one_object_of_it_is_undone(kube):
    paths = [kube.configmap(name) for name in "ab"]
    kube.run(["cm", "--all", "x=1", "--reason", "CHG-7 \x1b[2J"])
    kube.run("cm a later=1")
    lines = kube.run("--history --no-headers").out.splitlines()
    assert (len(lines), lines[1].endswith(r"CHG-7 \x1b[2J"), lines[1].split()[2:4]) == (
        2,
        True,
        ["me", "throwaway"],
    )
    run = lines[1].split()[0]
    assert [entry["id"] for entry in kube.report("--history cm/b").report["runs"]] == [run]
    assert kube.run(f"--history {run} --no-headers").out.split()[:3] == ["configmap/a", "x", "added"]
    assert kube.run(f"--undo {run} cm/none").code == 1
    assert (kube.run(f"--undo {run} cm/a").code, [kube.labels(path) for path in paths]) == (
        0,
        [{"later": "1"}, {"x": "1"}],
    )
    assert run in kube.run("--complete --undo ''").out
    audited = (json.loads(line) for line in (kube.plane.folder / "audit.log").read_text().splitlines())
    assert {event["objectRef"]["name"] for event in audited if run in event["userAgent"]} == {"a", "b"}


@pytest.mark.parametrize(
    "spelling", ["--token {}", "--token={}", "-shttps://me:{}@{}", "--server https://me:{}@{}"]
)
def test_no_credential_reaches_a_record(kube, spelling):
    kube.configmap("a")
    secret = kube.plane.tokens["admin"]
    done = kube.report("cm a x=1 " + spelling.format(secret, kube.plane.url.removeprefix("https://")))
    assert (done.code, secret in done.text + Path(done.report["record"]).read_text()) == (0, False)


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_one_refusal_among_200_objects_fits_the_screen(kube, columns):
    key, value, name = "platform.example.com/cost-centre", "v" * 40, "a-name-that-is-rather-long-as-names-go"
    kube.configmaps(199)
    kube.configmap(name, {key: "taken"})
    lines = (
        on_terminal(kube, f"cm --all {key}={value}", columns=columns)
        .out.rpartition("\r\x1b[K")[2]
        .splitlines()
    )
    lines = [re.sub(r"\x1b\[\d+m", "", line) for line in lines]
    assert (len(lines) < 40, max(map(len, lines)) <= columns) == (True, True)
    assert {f"configmap/{name}", key, "taken", "196"} <= set(" ".join(lines).split())
    assert "--overwrite" in " ".join(lines[-3:])
    assert len(kube.run(f"cm --all {key}={value}").out.splitlines()) == 201


def test_the_question_says_how_much_will_change_and_is_not_scrolled_away(kube):
    for number in range(30):
        service(kube, f"s{number}", MINE)
    pod(kube, "a", MINE)
    before = on_terminal(kube, "pod a mine-", "[y/N]", "n\n").out.partition("[y/N]")[0]
    assert ("1 label on 1 object will change" in before, before.count("\n") < 10) == (True, True)
