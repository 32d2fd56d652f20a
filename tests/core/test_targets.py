import pytest

from kubectl_safelabel.core.plan.targets import Targets, parse_request
from kubectl_safelabel.core.report.errors import UsageError


@pytest.mark.parametrize(
    ("line", "targets", "keys"),
    [
        ("node a b x=1 y-", ["node/a", "node/b"], ["x", "y"]),
        ("cm,secret a x=1", ["cm/a", "secret/a"], ["x"]),
        ("node/a deploy.apps/b x=1", ["node/a", "deploy.apps/b"], ["x"]),
        ("node/a x=1 y", ["node/a"], ["x", "y"]),
        ("node/a y x=1", ["node/a"], ["y", "x"]),
        ("node a example.com/y x=1", ["node/a"], ["example.com/y", "x"]),
        ("node/a example.com/y", ["node/a"], ["example.com/y"]),
        ("cm a b:c x=1", ["cm/a"], ["b:c", "x"]),
        ("clusterrole a system:b x=1", ["clusterrole/a", "clusterrole/system:b"], ["x"]),
    ],
)
def test_targets_end_where_edits_begin(line, targets, keys):
    order = parse_request(line.split(), Targets())
    assert (order.targets.as_typed(), [edit.key for edit in order.intents]) == (targets, keys)


@pytest.mark.parametrize(
    ("line", "flags", "message"),
    [
        ("x=1", Targets(), "no object given"),
        ("node x=1", Targets(), 'which "node"'),
        ("node a", Targets(), "no label given"),
        ("node/a deployments.apps/b", Targets(), "no label given"),
        ("node a x=1", Targets(all=True), "cannot be used with --all"),
        ("node x=1", Targets(selector=" "), "would match everything"),
        ("node x=1", Targets(field_selector=","), "would match everything"),
        ("node x=1", Targets(selector="a", all=True), "contradict"),
        ("node/a x=1", Targets(files=("f",)), "not both"),
        ("x=1", Targets(files=("f",), kustomize="k"), "-k cannot"),
    ],
)
def test_wrong_usage(line, flags, message):
    with pytest.raises(UsageError, match=message):
        parse_request(line.split(), flags)
