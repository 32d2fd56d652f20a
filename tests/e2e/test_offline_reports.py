"""What a run on files must not get wrong."""

import pytest

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {%s}}
spec: {template: {metadata: {labels: {%s}}}}
"""


def test_a_file_that_is_passed_over_is_counted_and_can_be_named(shell):
    shell.write("in/chart.yaml", "a: {{ .Values.a }}\n")
    assert "passed over 1 other file" in shell.run("--check -f in").err
    assert "in/chart.yaml: note" in shell.run("--check -f in -v 1").err


@pytest.mark.parametrize("piped", ["", "\n"])
def test_nothing_on_stdin_fails_a_check(shell, piped):
    assert shell.run("--check -f -", stdin=piped).code == 1


@pytest.mark.parametrize("label", ["v: 1.10", "v: "])
def test_a_templates_label_that_is_no_string_is_refused(shell, label):
    done = shell.run("--local -f - --for pods a=1 -o yaml", stdin=DEPLOYMENT % ("", label))
    assert (done.code, done.out, "is not a string" in done.err) == (1, "", True)


def test_objects_of_one_name_each_list_their_own(shell):
    done = shell.run("--local -f - --list", stdin="---\n".join(DEPLOYMENT % (f"a: {v}", "") for v in "bc"))
    assert done.out.splitlines()[1::2] == [" a=b", " a=c"]


@pytest.mark.parametrize("type_", ["deployments", "ingresses", "networkpolicies", "storageclasses"])
def test_a_bad_name_is_noticed_under_any_plural(shell, type_):
    assert shell.report(f"{type_}/Bad_x a=b/c").findings == [("error", "invalid-name")]


def test_a_report_is_no_batch(shell):
    done = shell.report("--batch -", stdin=shell.report("node/x a=b/c").out)
    assert (done.code, len(done.findings), "--apply" in done.err) == (1, 1, True)
