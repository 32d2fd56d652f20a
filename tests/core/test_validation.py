"""Which edits may be made to an object, and the reason that is given for the others."""

import pytest

from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.objects import Ref, keys_at
from kubectl_safelabel.core.plan.changes import new_row
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.patch import patched
from kubectl_safelabel.core.plan.validation import EditValidator
from kubectl_safelabel.core.report.rows import Expected, MovedKey
from tests.support.bodies import body, configmap, ready_pod, service, workload
from tests.support.workloads import match

TEMPLATE, SELECTOR = "spec.template.metadata.labels", "spec.selector.matchLabels"
RENAME = MovedKey("team", "owner", is_rename=True)
NEW_VALUE = MovedKey("team", "team", is_rename=True, old_value="pay", new_value="shop")
TEAM = {"team": "pay"}
WEB = workload("web", TEAM, TEAM | {"tier": "front"})
MIGRATE = "; use --migrate team=owner"
UNMATCHED = "the Deployment's own selector (spec.selector) would no longer match its template"


def reason(target, edit, *other_edits, **rules):
    """Why the first edit is refused when all are made together, or None."""
    wanted = {(each.field, each.key): each.value for each in (edit, *other_edits)}
    row = new_row(Ref.of(target), edit)
    row.plan(keys_at(target, edit.field).get(edit.key))
    validator = EditValidator(Ref.of(target), target, EditRules(**rules), lambda: patched(target, wanted))
    problem = validator.problem(edit, row)
    return problem and problem.reason


def test_only_replacing_a_value_needs_overwrite():
    target = configmap("c", team="pay")
    assert reason(target, Edit("team", "x")) == 'already has the value "pay"; add --overwrite to replace it'
    assert reason(target, Edit("team", "x"), overwrite=True) is None
    assert reason(target, Edit("team", "pay")) is None
    assert reason(target, Edit("team", None)) is None
    assert reason(target, Edit("owner", "x")) is None
    assert reason(target, Edit("team", "shop", source="team", moved=NEW_VALUE)) is None


def test_an_invalid_edit_stays_invalid_with_overwrite():
    assert reason(configmap("c"), Edit("k", "?", Problem("invalid")), overwrite=True) == "invalid"


@pytest.mark.parametrize(
    ("labels", "change"),
    [
        ({"team": "pay"}, None),
        ({"team": "pay", "owner": "x"}, 'has been changed since, from no such label to "x"'),
        ({"team": "x", "owner": "y"}, 'has been changed since, from no such label to "y"'),
        ({"team": "x"}, 'its source "team" has been changed since, from "pay" to "x"'),
        ({}, 'its source "team" has been changed since, from "pay" to no such label'),
    ],
)
def test_a_saved_copy_needs_both_its_keys_to_be_as_they_were(labels, change):
    copy = Edit("owner", "pay", expected=Expected(None), source="team")
    assert reason(configmap("c", **labels), copy) == (
        change and f"{change}; add --overwrite to go ahead anyway"
    )
    assert reason(configmap("c", **labels), copy, overwrite=True) is None


@pytest.mark.parametrize(
    ("details", "advice"),
    [
        ({}, "; use --recreate -f with a manifest that has the change"),
        ({"expected": Expected("pay")}, "; use --recreate -f with the earlier manifest"),
        ({"moved": RENAME}, f"{MIGRATE} --recreate"),
        ({"moved": NEW_VALUE}, "; use --recreate -f with a manifest that has the change"),
    ],
)
def test_a_deployments_selector_can_change_only_in_a_file(details, advice):
    edit = Edit("team", None, field=SELECTOR, **details)
    assert reason(WEB, edit) == f"the server does not let this selector change{advice}"
    assert reason(WEB, edit, on_cluster=False) is None


def test_a_claim_template_is_immutable():
    claims = [{"metadata": {"labels": TEAM}}]
    target = workload("db", TEAM, type_="StatefulSet.apps", volumeClaimTemplates=claims)
    edit = Edit("team", None, field="spec.volumeClaimTemplates[0].metadata.labels")
    assert reason(target, edit).startswith("the server does not let a claim template change;")


@pytest.mark.parametrize(("moved", "advice"), [(None, ""), (RENAME, MIGRATE)])
def test_recreating_is_not_advised_for_a_pod(moved, advice):
    pod, edit = (
        ready_pod("p", {}, nodeSelector=TEAM),
        Edit("team", None, field="spec.nodeSelector", moved=moved),
    )
    assert reason(pod, edit) == f"the server does not let this selector change{advice}"
    assert reason(pod, edit, on_cluster=False) is None


def test_a_field_that_is_not_a_selector_is_never_written():
    edit = Edit("k", "v", field="data")
    assert reason(body("ConfigMap", "c", data={}), edit) == "data is no longer a selector of this object"


def test_a_selector_that_was_emptied_can_be_restored():
    assert reason(service("web", None), Edit("team", "pay", field="spec.selector")) is None


def test_a_kustomization_is_not_checked_as_an_object_with_selectors():
    target = body("Kustomization.kustomize.config.k8s.io", "k", commonLabels=TEAM)
    assert reason(target, Edit("team", None, field="commonLabels")) is None


@pytest.mark.parametrize("part", ["key", "values"])
@pytest.mark.parametrize(("named", "is_refused"), [("team", False), ("zone", True)])
def test_an_expression_is_rewritten_only_while_it_names_the_moved_key(part, named, is_refused):
    selector = {"matchExpressions": [{"key": named, "operator": "In", "values": ["pay"]}]}
    budget = body("PodDisruptionBudget.policy", "b", spec={"selector": selector})
    field = f"spec.selector.matchExpressions[0].{part}"
    refusal = f"has been changed since: {field} now names another key"
    assert reason(budget, Edit("owner", "pay", field=field, moved=RENAME)) == (
        refusal if is_refused else None
    )
    assert reason(budget, Edit(named, None, field=field)) is None
    assert reason(budget, Edit("owner", "pay", field=field)) == refusal


@pytest.mark.parametrize(
    ("moved", "on_cluster", "advice"),
    [
        (None, True, ""),
        (RENAME._replace(is_rename=False), True, ""),
        (RENAME, True, MIGRATE),
        (RENAME, False, "; rename both, with --for pods,selectors"),
    ],
)
def test_a_template_keeps_the_label_that_its_selector_needs(moved, on_cluster, advice):
    edit = Edit("team", None, field=TEMPLATE, moved=moved)
    assert reason(WEB, edit, on_cluster=on_cluster) == UNMATCHED + advice


def test_only_the_edit_that_breaks_the_match_is_refused():
    breaking = Edit("team", None, field=TEMPLATE)
    assert reason(WEB, Edit("tier", None, field=TEMPLATE), breaking) is None
    placed = workload("web", TEAM, pod_spec={"nodeSelector": TEAM})
    assert reason(placed, Edit("team", None, field="spec.template.spec.nodeSelector"), breaking) is None


def test_a_selector_gains_a_label_only_together_with_its_template():
    in_selector, in_template = Edit("k", "v", field=SELECTOR), Edit("k", "v", field=TEMPLATE)
    assert reason(WEB, in_selector, on_cluster=False) == UNMATCHED
    assert reason(WEB, in_selector, in_template, on_cluster=False) is None


def test_a_selector_with_no_template_has_nothing_of_its_own_to_match():
    budget = body("PodDisruptionBudget.policy", "b", spec={"selector": match(**TEAM)})
    assert reason(budget, Edit("k", "v", field=SELECTOR)) is None
