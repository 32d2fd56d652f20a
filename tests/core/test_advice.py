import pytest

from kubectl_safelabel.core.labels.advice import advice, near_miss
from kubectl_safelabel.core.labels.edits import Edit


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("pod-security.kubernetes.io/enfroce", "pod-security.kubernetes.io/enforce"),
        ("pod-security.kubernetes.io/Enforce", "pod-security.kubernetes.io/enforce"),
        ("podsecurity.kubernetes.io/warn", "pod-security.kubernetes.io/warn"),
        ("node-roles.kubernetes.io/infra", "node-role.kubernetes.io/infra"),
        ("app.kubernetes.io/managed_by", "app.kubernetes.io/managed-by"),
        ("topology.kubernets.io/zones", "topology.kubernetes.io/zone"),
        ("topology.kubernetes.io/zone", None),
        ("topology.kubernetes.io/rack", None),
        ("node-role.kubernetes.io/worker2", None),
        ("app.kubernetes.io/team", None),
        ("kubernetes.io/role", None),
        ("example.com/zone", None),
        ("zone", None),
    ],
)
def test_near_misses(key, meant):
    assert near_miss(key) == meant


def test_removing_a_typo_is_not_warned_about():
    assert list(advice([Edit("pod-security.kubernetes.io/enfroce", None)])) == []
