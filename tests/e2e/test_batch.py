"""`--batch`."""

import pytest


def test_one_run_and_one_patch_for_each_object(kube, relay):
    other = kube.new_namespace()
    paths = [kube.configmap("a", {"x": "1"}), kube.configmap("b"), kube.configmap("a", namespace=other)]
    lines = "# fleet\ncm a team=pay  # why\n\ncm/b 'team=ops' empty=\n"
    lines += f"cm -l x=1 x- team=pay\n-n {other} cm a z=1\n"
    done = kube.report("--batch -", stdin=lines)
    assert (done.code, [row["line"] for row in done.rows]) == (0, [2, 5, 4, 4, 6])
    assert [kube.labels(path) for path in paths] == [
        {"team": "pay"},
        {"team": "ops", "empty": ""},
        {"z": "1"},
    ]
    assert [request.step for request in relay.requests if request.method == "PATCH"] == ["rehearsal"] * 3 + [
        "write"
    ] * 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(kube, encoding):
    path = kube.configmap("c")
    kube.write("batch", "cm c a=1\r\n\r\n\tcm c b=2 \r\n".encode(encoding))
    assert (kube.run("--batch batch").code, kube.labels(path)) == (0, {"a": "1", "b": "2"})


def test_every_fault_in_the_file_gives_its_line_and_nothing_is_sent(kube, relay):
    lines = [
        "cm a ok=1",
        "cm a b=x#y",
        "cm a 'open",
        "cm a",
        "cm a c=1 --overwrite",
        "cm .. d=1",
        "cm -l '!' e=1",
    ]
    done = kube.report("--batch -", stdin="\n".join(lines))
    assert (done.code, relay.requests) == (1, [])
    assert [finding["line"] for finding in done.report["findings"]] == [3, 4, 5, 6, 7]
    assert done.rows[1]["reason"].startswith('line 2: value "x#y" has "#"')


def test_every_fault_in_the_cluster_gives_its_line_and_nothing_is_written(kube):
    kube.configmap("a")
    kube.configmap("b", {"taken": "1"})
    lines = [
        "cm a x=1",
        "cm b taken=2",
        "cm missing x=1",
        "nope a x=1",
        "cm -l no=match x=1",
        "configmap/a x=2",
    ]
    done = kube.report("--batch -", stdin="\n".join(lines))
    assert [row["reason"].partition(":")[0] for row in done.rows] == ["line 1", "line 2", "line 3"]
    assert 'as "x=1" and "x=2" on line 6' in done.rows[0]["reason"]
    assert [(f["code"], f["line"]) for f in done.report["findings"]] == [("no-such-type", 4), ("no-match", 5)]
    assert (done.code, kube.all_labels()) == (1, {"a": {}, "b": {"taken": "1"}})


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("--batch -", 1),
        ("--batch - --ignore-not-found", 0),
        ("--batch missing", 1),
        ("--batch - a=1", 2),
        ("--batch - --all", 2),
    ],
)
def test_no_edits(shell, words, code):
    assert shell.run(words, stdin="# nothing\n").code == code
