import pytest

from kubectl_safelabel.core.objects import replaced
from kubectl_safelabel.core.selection.selections import main_selector, node_selector, selections
from kubectl_safelabel.core.selection.selectors import parse_selector
from tests.support.workloads import affinity

MACHINE_CONFIG = "machineconfiguration.openshift.io/v1"


@pytest.mark.parametrize(
    ("api_version", "kind", "path", "when_empty", "when_missing"),
    [
        ("v1", "Service", "spec.selector", False, False),
        ("policy/v1", "PodDisruptionBudget", "spec.selector", True, False),
        ("networking.k8s.io/v1", "NetworkPolicy", "spec.podSelector", True, True),
        (MACHINE_CONFIG, "MachineConfigPool", "spec.nodeSelector", False, False),
        (MACHINE_CONFIG, "KubeletConfig", "spec.machineConfigPoolSelector", False, False),
    ],
)
def test_each_kind_has_its_own_rule_for_a_blank_selector(api_version, kind, path, when_empty, when_missing):
    body = {"apiVersion": api_version, "kind": kind}
    assert main_selector(replaced(body, path, {})).matches({"a": "b"}) == when_empty
    assert main_selector(body).matches({"a": "b"}) == when_missing


EMPTY_TERM = replaced(
    None, "nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms", [{}]
)
PREFERENCE = {"preference": {"matchExpressions": [{"key": "z", "operator": "Exists"}]}}
PREFERRED = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [PREFERENCE]}}


@pytest.mark.parametrize(
    ("spec", "fits"),
    [
        ({}, True),
        ({"nodeSelector": {}}, True),
        ({"nodeSelector": {"a": "1"}}, True),
        ({"nodeSelector": {"a": "1", "b": "2"}}, False),
        ({"affinity": affinity(("b", "Exists"), ("a", "In", "1"))}, True),
        ({"affinity": affinity(("a", "In", "1")), "nodeSelector": {"b": "2"}}, False),
        ({"affinity": affinity(("b", "Exists")), "nodeSelector": {"a": "1"}}, False),
        ({"affinity": EMPTY_TERM}, False),
        ({"affinity": PREFERRED}, True),
    ],
)
def test_a_pod_needs_its_node_selector_and_any_one_required_term(spec, fits):
    assert (
        node_selector(selections({"apiVersion": "v1", "kind": "Pod", "spec": spec})).matches({"a": "1"})
        == fits
    )


@pytest.mark.parametrize(
    ("selector", "if_absent", "if_one", "if_two"),
    [
        ("a=1", False, True, False),
        ("a!=1", True, False, True),
        ("a in (1,3)", False, True, False),
        ("a notin (1,3)", True, False, True),
        ("a", False, True, True),
        ("!a", True, False, False),
        ("a>1", False, False, True),
        ("a<2", False, True, False),
    ],
)
def test_each_operator(selector, if_absent, if_one, if_two):
    matches = [parse_selector(selector).matches(labels) for labels in ({}, {"a": "1"}, {"a": "2"})]
    assert matches == [if_absent, if_one, if_two]
