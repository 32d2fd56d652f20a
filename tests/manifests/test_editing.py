"""Each edit to a file is exact, or is rejected."""

import json
import random
from unittest import mock

import pytest
import yaml

from kubectl_safelabel.core.objects import OWN_LABELS, labels_at, replaced
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.manifests import editable
from kubectl_safelabel.manifests.editable import EditableFile
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.sources import Source
from kubectl_safelabel.manifests.yaml_reader import all_spans
from tests.support.in_process import run

HEAD = "apiVersion: v1\nkind: Pod\n"


def edit(data, wanted, renames=None):
    """The new bytes, or None if it is rejected."""
    spans = all_spans if len(data) % 2 else lambda path: "spec" not in path
    file = EditableFile(ManifestFile(Source("f", lambda: data)), spans)
    labels = {(OWN_LABELS, key): value for key, value in wanted.items()}
    return (
        None
        if file.edit([file.label_edit(item, labels, renames or {}) for item in file.items()])
        else file.new_bytes()
    )


def parsed(data):
    return [document.data for document in documents(Source("f", lambda: data).read(), "f")]


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        (
            "metadata:\n    name: a # c\n\nspec: {}",
            {"k": "y"},
            'metadata:\n    name: a # c\n    labels:\n        k: "y"\n\nspec: {}',
        ),
        (
            "metadata:\n  labels: # c\n  name: a\n",
            {"k": "v"},
            "metadata:\n  labels: # c\n    k: v\n  name: a\n",
        ),
        ("metadata:\n  labels: null\n", {"k": "1.10"}, 'metadata:\n  labels:\n    k: "1.10"\n'),
        ("metadata:\n  labels: {}\n", {"k": "v"}, "metadata:\n  labels: {k: v}\n"),
        ("metadata:\n  labels:\n    k: 'v'  # c\n", {"k": "w"}, "metadata:\n  labels:\n    k: 'w'  # c\n"),
        ("metadata:\n  labels:\n    k:\n", {"k": "w"}, "metadata:\n  labels:\n    k: w\n"),
        (
            "metadata:\n  labels:\n    # c\n    k: v # d\n  name: a",
            {"k": None},
            "metadata:\n    # c\n    # d\n  name: a",
        ),
        ("metadata:\n  labels:\n    k: v\n", {"k": None, "n": "v"}, 'metadata:\n  labels:\n    "n": v\n'),
        (
            "metadata: {labels: {a: b, k: v, c: d}, name: a}",
            {"a": None, "c": None},
            "metadata: {labels: {k: v}, name: a}",
        ),
        (
            "x: &x {k: v}\nmetadata:\n  labels:\n    <<: *x\n",
            {"k": "w"},
            "x: &x {k: v}\nmetadata:\n  labels:\n    <<: *x\n    k: w\n",
        ),
        ("x: &x {k: v, a: b}\nmetadata:\n  labels:\n    <<: *x\n", {"k": None}, None),
        ("x: &x {k: v}\nmetadata: {labels: *x}", {"a": "b"}, None),
        ("metadata: {labels: &x {k: v}}\nx: *x", {"a": "b"}, None),
        ("metadata: {labels: {k: &x v}}\nx: *x", {"k": "w"}, None),
        ("metadata: {name: a, labels: {k: v, a: b, k: w}}", {"k": None}, None),
    ],
)
def test_the_bytes(before, wanted, after):
    assert edit((HEAD + before).encode(), wanted) == (after and (HEAD + after).encode())


def test_a_renamed_key_keeps_its_place_and_its_quotes():
    before = HEAD + "metadata:\n  labels:\n    'k': v # c\n    z: z\n"
    assert edit(before.encode(), {"k": None, "a": "v"}, {"k": "a"}) == before.replace("'k'", "'a'").encode()


def layout(rng):
    """A manifest as someone might have written it, and whether an anchor may be in the way."""
    step, labels = " " * rng.choice([1, 2, 4]), dict.fromkeys(rng.sample("abc", rng.randint(0, 3)), "v")
    style = rng.choice(["block", "block", "flow", "json", "anchor", "merge"])
    body = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"annotations": {"é": "😀"}, "name": "x"} | ({"labels": labels} if labels else {}),
    }
    if style == "json":
        return json.dumps(body, indent=rng.choice([None, step, "\t"]), ensure_ascii=False) + "\n", False

    def comment():
        return rng.choice(["", "", " # note ü", "\n", "\n# note"])

    pairs = [
        "{0}{2}{0}: {1}{3}{1}".format(*rng.choices(["", "'", '"'], k=2), *label) for label in labels.items()
    ]
    pairs += ["<<: *base"] * (style == "merge")
    anchor = " &own" * (style == "anchor")
    block = f"labels:{anchor}{comment()}" + "".join(f"\n{step * 2}{pair}{comment()}" for pair in pairs)
    fields = ["name: x" + comment(), f"annotations:\n{step * 2}é: |\n{step * 3}😀\n{step * 2}z: z"]
    fields += [f"labels: {{{', '.join(pairs)}}}{comment()}" if style == "flow" else block] if pairs else []
    rng.shuffle(fields)
    text = HEAD + "base: &base {a: w, m: m}\nmetadata:\n" + "".join(f"{step}{field}\n" for field in fields)
    return text + "copy: *own\n" * bool(anchor and pairs), style in ("anchor", "merge")


def saved(rng):
    text, is_risky = layout(rng)
    if not text.startswith("{") and rng.random() < 0.3:
        text = f"{text}---\n{text}"
    text = (text.rstrip("\n") if rng.random() < 0.3 else text).replace("\n", rng.choice(["\n", "\r\n"]))
    bom, encoding = rng.choice(
        [("", "utf-8"), ("", "utf-8"), *(("\ufeff", e) for e in ("utf-8", "utf-16-le", "utf-16-be"))]
    )
    return (bom + text).encode(encoding), encoding, is_risky


@pytest.mark.parametrize("rest", ["", "spec:\n  text: |\n    a\n"])
def test_an_edit_that_would_change_a_block_text_is_rejected(rest):
    text = f"{HEAD}metadata:\n  annotations:\n    kept: |+\n      a\n\n{rest}"
    assert edit(text.encode(), {"k": "v"}) is None
    assert edit(text.replace("|+", "|").encode(), {"k": "v"})


def test_generated_layouts():
    rng, rejected = random.Random(7), 0
    for _ in range(1500):
        data, encoding, is_risky = saved(rng)
        wanted = {key: rng.choice([None, "w", "", "1e3", "no"]) for key in rng.sample("abcd", 2)}
        if (result := edit(data, wanted)) is None:
            assert is_risky, data
            rejected += 1
            continue
        for old, new in zip(parsed(data), parsed(result), strict=True):
            assert labels_at(new) == edited(labels_at(old), wanted)
            assert replaced(new, OWN_LABELS, None) == replaced(old, OWN_LABELS, None)
        assert result.decode(encoding).count("# note") == data.decode(encoding).count("# note")
        if (added := edit(data, {"new": "1"})) is not None:
            assert edit(added, {"new": None}) == data
    assert 50 < rejected < 500


COMMENTED = {
    "value-on-next-line": "    team:  # who\n      pay\n    app: web\n",
    "block-scalar": "    team: >-  # who\n      pay\n    app: web\n",
    "flow-emptied": "    {\n      team: pay,  # who\n    }\n",
    "flow-last": "    {\n      app: web,\n      team: pay  # who\n    }\n",
    "flow-first": "    {\n      team: pay,  # who\n      app: web\n    }\n",
}


@pytest.mark.parametrize("labels", COMMENTED.values(), ids=COMMENTED)
@pytest.mark.parametrize(
    ("edits", "changed"),
    [
        ("team-", {"team": None}),
        ("team- app-", {"team": None, "app": None}),
        ("team- app- new=1", {"team": None, "app": None, "new": "1"}),
        ("team=ops --overwrite", {"team": "ops"}),
        ("new=1", {"new": "1"}),
        ("--rename team=owner", {"team": None, "owner": "pay"}),
    ],
)
def test_a_comment_inside_a_label_stays_with_it(tmp_path, labels, edits, changed):
    text = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n  labels:\n{labels}"
    (path := tmp_path / "c.yaml").write_text(text)
    assert run(f"--in-place -f {path} {edits}").code == 0
    wanted = {
        key: value for key, value in (yaml.safe_load(text)["metadata"]["labels"] | changed).items() if value
    }
    assert yaml.safe_load(path.read_text())["metadata"].get("labels", {}) == wanted
    [line] = [line for line in path.read_text().splitlines() if "# who" in line]
    assert "new" not in line or "team" not in wanted


@pytest.mark.parametrize(
    ("edits", "result", "left"),
    [
        ("v-", "removed", "    a: b\n"),
        ("--rename v=w", "added", "    w:\n    a: b\n"),
        ("c=d", "added", "    v:\n    a: b\n    c: d\n"),
        ("v=1", "added", '    v: "1"\n    a: b\n'),
    ],
)
def test_a_key_with_no_value_goes_only_when_asked(tmp_path, edits, result, left):
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n  labels:\n"
    (path := tmp_path / "c.yaml").write_text(f"{head}    v:\n    a: b\n")
    assert (run(f"--in-place -f {path} {edits}").results[0], path.read_text()) == (result, head + left)


def test_a_list_whose_items_are_refused_for_their_anchors_is_parsed_only_a_few_times(tmp_path):
    item = "- {{apiVersion: v1, kind: Service, metadata: {{name: s{0}, labels: &a{0} {{a: b}}}}, {1}}}\n"
    items = [item.format(n, f"spec: {{selector: *a{n}}}" if n % 2 else "spec: {}") for n in range(300)]
    (path := tmp_path / "list.yaml").write_text("apiVersion: v1\nkind: List\nitems:\n" + "".join(items))
    with mock.patch.object(editable, "documents", wraps=editable.documents) as parse:
        assert run(f"--in-place -f {path} c=d --partial").results == ["added", "rejected"] * 150
    assert parse.call_count <= 3


@pytest.mark.parametrize("value", [" {a: b}", "\n      a: b", " [a]"])
def test_a_map_or_a_list_is_not_overwritten_with_a_label_value(value):
    assert edit(f"{HEAD}metadata:\n  labels:\n    k:{value}\n".encode(), {"k": "v"}) is None
