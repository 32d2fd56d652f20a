import pytest

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.sources import Source
from kubectl_safelabel.manifests.templates import is_template_or_other_file

HEAD = "apiVersion: v1\nkind: ConfigMap\n"


def fault_in(text):
    with pytest.raises(ReportedError) as caught:
        list(documents(text, "f"))
    return caught.value.finding


@pytest.mark.parametrize(
    ("rest", "is_template"),
    [
        ('data:\n  a: "{{- x }}"\n b: c\n', False),
        ("data:\n  a: |\n    {{- if .Values.x }}\n    [[ -f x ]]\n b: c\n", False),
        ("data:\n  a: Pod {{ $labels.pod }} is down\n b: c\n", False),
        ("# {{- if .Values.x }}\ndata:\n\ta: '{{ b }}'\n", False),
        ("data:\n  a: [[1, 2]\nb: c\n", False),
        ("data:\n  a: {{ .Values.a }}\n", True),
        ("{{- if .Values.x }}\ndata: {}\n{{- end }}\n", True),
        ('data:\n  a: "{{ include "x" . }}"\n', True),
        ("data:\n  a: b\n    {{- toYaml . | nindent 2 }}\n    c: d\n", True),
        ("data:\n  a: |\n    b\n{{ .Files.Get 'c' | indent 4 }}\nx: y\n", True),
        ("{% for x in y %}\n", True),
        ("data:\n  a: %s\n", True),
        ("${MORE}\ndata: {}\n", True),
    ],
)
def test_only_an_action_outside_a_string_makes_a_template(rest, is_template):
    assert is_template_or_other_file(HEAD + rest, fault_in(HEAD + rest).place) == is_template


@pytest.mark.parametrize("anchored", ["x" * 100_000, "{? %s : 1}" % ("x" * 100_000)], ids=["value", "key"])
def test_a_long_string_cannot_be_aliased_without_end(anchored):
    assert fault_in(f"a: &a {anchored}\nb: [{'*a,' * 5000}]").code == "too-large"


def test_an_unknown_alias_is_not_quoted():
    finding = fault_in("password: *hunter2")
    assert ("hunter2" in str(finding), str(finding.place)) == (False, "f:1:11")


@pytest.mark.parametrize(
    ("written", "read"), [(r"\ud800", "\ufffd"), (r"\ud83d\ude00", "\U0001f600"), (r"\\ud800", r"\ud800")]
)
def test_half_a_surrogate_pair_is_read_as_kubectl_does(written, read):
    assert next(documents(f'{{"a": "{written}"}}', "f")).data == {"a": read}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("file", ["---\r\na: 1\r\n", '{"a": 1}'])
def test_files_from_windows_joined_with_cat(file, encoding):
    text = Source("f", lambda: f"\ufeff{file}".encode(encoding) * 2).read()
    assert [document.data for document in documents(text, "f")] == [{"a": 1}] * 2
