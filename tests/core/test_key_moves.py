"""Copies and renames, from the arguments to the edited object."""

import random

import pytest

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import SELECTORS
from kubectl_safelabel.core.labels.key_moves import parse_intent, parse_key_move, reconciled
from kubectl_safelabel.core.objects import OWN_LABELS, Ref, labels_at
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.patch import passes
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.selection.selections import main_selector
from tests.support import generate
from tests.support.objects import thing


def intents(line):
    words = iter(line.split())
    return reconciled(
        [
            parse_key_move(next(words), word == "--rename") if word.startswith("--") else parse_intent(word)
            for word in words
        ]
    )


def change(body, line, fields=(OWN_LABELS,), **policy):
    return ObjectChange(
        TargetObject(Ref.of(body), body).with_edits(intents(line), fields), EditRules(**policy)
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--rename a=B.io/x", "NEW: the prefix"),
        (f"--rename a.io/*={'b' * 254}/*", "limit is 253"),
        ("--copy a=a", "the same key"),
        ("--copy a", 'no "="'),
        ("--rename a=c --rename b=c", "one key"),
        ("--copy a=c c=1", "one key"),
        ("a.io/*- --copy b=a.io/x", "one key"),
        ("--rename a=b --rename b=c", "order"),
        ("--rename a=b --rename b=a", "order"),
        ("--copy a=b a-", "order"),
        ("--copy a.io/*=b.io/* --rename c=a.io/c", "order"),
        ("--rename a.io/*=b", "both sides"),
        ("--rename a*=b*", "only wildcard"),
        ("ro*-", "no wildcards"),
    ],
)
def test_bad_input(line, cause):
    assert all(cause in intent.problem.reason for intent in intents(line))


@pytest.mark.parametrize(
    ("line", "labels", "after"),
    [
        ("--copy a=b --copy a=c --copy a=c", {"a": ""}, {"a": "", "b": "", "c": ""}),
        ("--rename a=b x=1", {"a": "1", "b": "1"}, {"b": "1", "x": "1"}),
        ("--rename a=b", {"b": "1"}, {"b": "1"}),
        ("--rename a=b x=1", {"a": "1", "b": "2"}, {"a": "1", "b": "2", "x": "1"}),
        ("--rename a.io/*=b.io/*", {"a.io/x": "1", "sub.a.io/x": "2"}, {"b.io/x": "1", "sub.a.io/x": "2"}),
        ("a.io/*- a.io/x-", {"a.io/x": "1", "a.io/y": "1", "a.iox": "1"}, {"a.iox": "1"}),
    ],
)
def test_labels(line, labels, after):
    assert labels_at(change(thing("Secret", labels=labels), line).preview()) == after


@pytest.mark.parametrize(
    ("type_", "fields"),
    [
        ("Service", "spec: {selector: {KEY: v, x: y}}"),
        (
            "PodDisruptionBudget.policy",
            "spec: {selector: {matchExpressions: [{key: x, operator: In}, {key: KEY, operator: In}]}}",
        ),
        ("CiliumNetworkPolicy.cilium.io", "spec: {endpointSelector: {matchLabels: {'k8s:KEY': v}}}"),
        ("Sweeper.example.com", "spec: {a: [{which: {matchLabels: {KEY: v}}}], labels: {k: v}}"),
        (
            "PodTemplate",
            "template: {spec: {topologySpreadConstraints: [{topologyKey: KEY, matchLabelKeys: [x, KEY]}]}}",
        ),
        (
            "PodTemplate",
            "template: {spec: {containers: [{env: [{valueFrom: "
            "{fieldRef: {fieldPath: \"metadata.labels['KEY']\"}}}]}]}}",
        ),
    ],
)
def test_selectors(type_, fields):
    before, after = (thing(type_, fields.replace("KEY", key)) for key in ("k", "new"))
    assert change(before, "--rename k=new", [SELECTORS]).preview() == after
    assert [row.result.value for row in change(after, "--rename k=new", [SELECTORS]).rows] == ["not found"]


@pytest.mark.parametrize(
    ("type_", "spec", "fields", "cause"),
    [
        ("Service", "selector: {k: v, new: other}", [SELECTORS], "already holds"),
        (
            "PodDisruptionBudget.policy",
            "selector: {matchLabels: {new: x}, matchExpressions: [{key: k, operator: In, values: [v]}]}",
            [SELECTORS],
            "already holds",
        ),
        (
            "Deployment.apps",
            "selector: {matchLabels: {k: v}}, template: {metadata: {labels: {k: v}}}",
            [SELECTORS],
            "--migrate k=new",
        ),
        (
            "Deployment.apps",
            "selector: {matchLabels: {k: v}}, template: {metadata: {labels: {k: v}}}",
            [TEMPLATE_LABELS],
            "--migrate k=new",
        ),
    ],
)
def test_a_rename_that_is_refused_is_refused_whole(type_, spec, fields, cause):
    refused = change(thing(type_, f"spec: {{{spec}}}"), "--rename k=new", fields, overwrite=True)
    assert (refused.pending, any(cause in row.reason for row in refused.rows)) == ([], True)


def test_each_step_of_the_safe_order_selects_the_same_and_a_rename_can_be_reversed():
    rng, selected = random.Random(5), 0

    def relation(pods, budgets):
        return [main_selector(budget).matches(labels_at(pod)) for budget in budgets for pod in pods]

    def each(bodies, line, field=OWN_LABELS):
        return [change(body, line, [field]).preview() for body in bodies]

    for _ in range(100):
        pods = [thing("Pod", labels=generate.labels(rng)) for _ in range(4)]
        budgets = [
            thing("PodDisruptionBudget.policy") | {"spec": {"selector": generate.selector(rng)[1]}}
            for _ in range(4)
        ]
        copied, renamed = each(pods, "--copy a=new"), each(budgets, "--rename a=new", SELECTORS)
        start = relation(pods, budgets)
        assert (
            start
            == relation(copied, budgets)
            == relation(copied, renamed)
            == relation(each(copied, "a-"), renamed)
        )
        assert each(each(pods, "--rename a=new"), "--rename new=a") == pods
        assert each(renamed, "--rename new=a", SELECTORS) == budgets
        selected += sum(start)
    assert selected > 100


def test_the_patch_of_a_copy_fails_if_its_source_has_changed():
    patch = change(thing("ConfigMap", labels={"a": "1"}), "--copy a=b").patch()
    assert [passes(patch, thing("ConfigMap", labels={"a": value})) for value in "12"] == [True, False]
