"""`--migrate --in-place` on plain manifests, and the text of each step in kustomize's configuration."""

import pytest
import yaml

from kubectl_safelabel.manifests.kustomize.key_fields import key_fields_in
from kubectl_safelabel.manifests.kustomize.rewriting import Action, Rewrite, rewritten, swapped_keys
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.splice import document_changes, spliced
from kubectl_safelabel.manifests.yaml_reader import all_spans
from tests.support import manifests
from tests.support.in_process import run

OLD, NEW, ID = {"team": "pay"}, {"owner": "pay"}, {"id": "web"}


def objects(pods, selector, others):
    return [manifests.workload(ID | pods, selector), manifests.service(others), manifests.configmap(**others)]


@pytest.mark.parametrize(
    ("selector", "flags", "codes", "expected"),
    [
        (ID, "", [0, 0, 0, 0], objects(NEW, ID, NEW)),
        (OLD, "", [0, 0, 4, 1], objects(OLD | NEW, OLD, NEW)),
        (OLD, "--recreate", [0, 0, 0, 0], objects(NEW, NEW, NEW)),
    ],
)
def test_each_call_makes_one_step(tmp_path, selector, flags, codes, expected):
    path = tmp_path / "web.yaml"
    path.write_text(manifests.as_yaml(*objects(OLD, selector, OLD)))
    calls = [run(f"--migrate team=owner --in-place -f {path} {flags}") for _ in range(4)]
    assert [ran.code for ran in calls] == codes
    assert [[step["step"] for step in ran.report["steps"]] for ran in calls] == [[1], [2], [3], []]
    assert ("deploy it" in calls[0].err, calls[3].report["changed"]) == (True, False)
    assert ("run --recreate -f" in calls[1].err) == bool(flags)
    assert ("skipped" in calls[2].results) == (codes[2] == 4)
    assert list(yaml.safe_load_all(path.read_text())) == expected


def after(text, action, companion):
    parsed = list(documents(text, "", all_spans))
    rewrites = [
        Rewrite(
            (number,), key_field, action, {"team": ("owner", key_field.labels["team"] or "pay")}, companion
        )
        for number, document in enumerate(parsed)
        for key_field in key_fields_in(document.data)
        if "team" in key_field.labels
    ]
    planned = rewritten([document.data for document in parsed], rewrites)
    text = spliced(text, document_changes(text, parsed, planned, swapped_keys(rewrites)))
    assert [document.data for document in documents(text, "")] == planned
    return text


OPERATION = "{op: add, path: /metadata/labels/team, value: pay}"
TRANSFORMER = "apiVersion: builtin\nkind: LabelTransformer\nmetadata: {name: t}\nlabels:\n  team: pay\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "# why\n- op: add\n  path: /metadata/labels/team\n  value: pay\n- {op: remove, path: /spec/x}\n",
        f"[{OPERATION}]\n",
        '[\n  {\n    "op": "remove",\n    "path": "/metadata/labels/team"\n  }\n]\n',
        "patches:\n- patch: |-\n    - op: remove\n      path: /metadata/labels/team\n  target: {}\n",
        "patches:\n- patch: |\n    metadata:\n      labels:\n        team: null\n\n    spec: {}\n# end\n",
        "replacements:\n- targets:\n  - fieldPaths:\n    - metadata.labels.team\n",
    ],
)
def test_a_copy_and_a_removal_change_the_key_and_no_other_byte(text, newline):
    text = text.replace("\n", newline)
    copied = after(text, Action.COPY, None)
    assert (copied.count("team"), copied.count("owner")) == (1, 1)
    assert after(copied, Action.COPY, None) == copied
    assert after(copied, Action.REMOVE, None) == text.replace("team", "owner")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "commonLabels:\n  team: pay # who\n  tier: a\nresources: []\n",
        "labels:\n- pairs: {tier: a}\ncommonLabels: {team: pay}\n",
        "labels:\n  - includeSelectors: true\n    pairs:\n      team: pay\n  - pairs: {tier: a}\n",
        "labels: [{pairs: {team: pay}, includeSelectors: true}]\n",
        '{"commonLabels": {"team": "pay"}}\n',
        TRANSFORMER + "fieldSpecs:\n- path: spec/selector\n",
    ],
)
def test_a_companion_comes_and_goes_without_a_trace(text, newline):
    text = steps = text.replace("\n", newline)
    for action in (Action.COPY, Action.RENAME):
        steps = after(steps, action, {"includeTemplates": True})
        assert (steps.count("team"), steps.count("owner")) == (1, 1)
    assert after(steps, Action.REMOVE, None) == text.replace("team", "owner")
