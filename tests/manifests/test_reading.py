import json
import random

import pytest

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.sources import Source
from kubectl_safelabel.manifests.whole_objects import whole_objects
from kubectl_safelabel.manifests.yaml_writer import to_yaml

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n"
BODY = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}
AS_KUBECTL_READS_IT = "patch --local -f - --type=merge -p {} -o json"


def read(data):
    data = data.encode() if isinstance(data, str) else data
    return list(whole_objects(ManifestFile(Source("f", lambda: data)), need_names=True))


def scalars(seed):
    rng = random.Random(seed)
    known = "y n Y yes No on OFF true nULL ~ 1.10 0123 1_000 1e3 12345e7 1e999 0o17 089 0x1F 0b11 -0 +1"
    known += " .5 1. 1:30 2024-01-01 2024-13-45 = 18072e8 0X1f ._5 .5_5 99999999999999999999"
    known += " +18446744073709551615"
    return known.split() + ["".join(rng.choices("0118e._x+-ob", k=rng.randint(2, 5))) for _ in range(1500)]


@pytest.mark.parametrize(
    "data",
    [
        "\ufeff" + HEAD,
        HEAD.replace("\n", "\r\n"),
        HEAD.encode("utf-16"),
        f"# comment\n\n---\n---\n{HEAD}...\n---\n# nothing\n",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}",
        json.dumps(BODY, indent="\t"),
        json.dumps(BODY).encode("utf-8-sig"),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [BODY]}),
        json.dumps({"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "c"}}]}),
    ],
)
def test_files_as_people_save_them(data):
    assert read(data) == [BODY]


def test_json_objects_in_a_row():
    assert read(json.dumps(BODY) * 2) == [BODY, BODY]


def test_scalars_and_merges_are_read_as_kubectl_reads_them(shell):
    text = HEAD + "values:\n" + "".join(f"- {word}\n" for word in scalars(1))
    text += "keys: {on: a, 1.10: b, 0x10: c}\n"
    text += "base: &b {a: 1, b: 1}\nmerged: {a: 2, <<: [*b, {b: 3, c: 3}], c: 4}\n"
    theirs = json.loads(shell.kubectl(AS_KUBECTL_READS_IT, stdin=text).out, parse_int=float)
    assert json.loads(json.dumps(read(text)[0]), parse_int=float) == theirs


def test_what_we_write_reads_back_in_kubectl(shell):
    words = [
        *scalars(2),
        "",
        " a",
        "a: b",
        "a\nb",
        "a\n\n",
        "\n a",
        "\t",
        "\x1b",
        "\x85",
        "a\u2028b",
        "é😀",
        "#",
        "---",
    ]
    body = BODY | {"data": {word: word for word in words}}
    assert json.loads(shell.kubectl(AS_KUBECTL_READS_IT, stdin=to_yaml(body)).out) == body


@pytest.mark.parametrize("text", ['a:\n  - x\n  - b: "v"\n', '{"a":\n [1,\n {  "b":"v"}]}'])
def test_positions(text):
    (document,) = documents(text, "f")
    key, value = (
        document.layout.token(("a", 1, "b"), True),
        document.layout.token(("a", 1, "b"), False),
    )
    assert (str(key.place), key.text.strip('"'), value.place.line, value.text) == ("f:3:5", "b", 3, '"v"')


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("data", "place", "message"),
    [
        (HEAD + "  labels:\n    v: 1.10\n", "f:6:8", 'the value of label "v" is not a string'),
        (HEAD + "  labels: [a]\n", "f:5:11", "metadata.labels is not a map"),
        ("kind: Pod\n", "f:1:1", "this document has no apiVersion"),
        (HEAD.replace("kind:", "kind\u00a0:"), "f:2:1", '"kind\\xa0" is not kind'),
        ("just words\n", "f:1:1", "this document has no apiVersion"),
        ("a: b\n\tpassword: hunter2\n", "f:2:1", "not valid YAML"),
        ("a: b\nc: \x00\n", "f:2:4", "not valid YAML"),
        ('{"a": [1,\n', "f:2:1", "not valid JSON"),
        (b"a: b\nc: caf\xe9\n", "f:2:1", "not UTF-8"),
        ("a: &a [*a]\n", "f:1:8", "no complete anchor"),
        pytest.param(BOMB, "f:18:18", "1,000,000 nodes", id="bomb"),
        pytest.param(CHAIN, "f:100:12", "100 levels", id="chain"),
        pytest.param("- " * 100_000, "f:1:201", "100 levels", id="deep-yaml"),
        pytest.param("[" * 101 + "]" * 101, "f:1:101", "100 levels", id="deep-flow"),
        pytest.param('{"a":' * 101 + "1" + "}" * 101, "f:1:1", "100 levels", id="deep-json"),
        pytest.param('{"a":' * 100_000, "f:1:1", "100 levels", id="very-deep-json"),
    ],
)
def test_faults_name_the_place_and_the_cause(data, place, message):
    with pytest.raises(ReportedError) as fault:
        read(data)
    assert str(fault.value.finding.place) == place
    assert message in str(fault.value)
    assert "hunter2" not in str(fault.value)


def test_an_endless_file_is_refused(shell):
    done = shell.run("--local -f /dev/zero a=b")
    assert (done.code, "over the limit of 64 MiB" in done.err) == (1, True)


def test_brackets_without_end_are_refused():
    with pytest.raises(ReportedError, match="100 levels"):
        read("[" * 100_000)
