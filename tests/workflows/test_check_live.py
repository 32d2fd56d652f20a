"""`--check` on the objects of a store in memory."""

import pytest

from tests.support.bodies import body, machine, machine_set, node
from tests.support.in_process import run
from tests.support.workloads import match

CONFIG = "machineconfiguration.openshift.io"


@pytest.mark.parametrize("target", ["machine/m", "node/x", "machineset/s"])
@pytest.mark.parametrize(
    ("wanted", "codes"),
    [
        pytest.param({"pool": "a"}, [], id="on-the-node"),
        pytest.param({"pool": "b"}, ["not-on-node"], id="not-on-the-node"),
        pytest.param({"pool": "b", "bad": "a/b"}, ["blocked-labels"], id="blocked"),
    ],
)
def test_a_node_is_compared_with_its_machine(store, target, wanted, codes):
    store.add(machine_set("s", {}), machine("m", wanted, "x", "MachineSet/s"), node("x", {"pool": "a"}))
    assert [code for code in run(f"--check {target}").codes if code != "invalid-value"] == codes


@pytest.mark.parametrize(("pool", "codes"), [("worker", []), ("other", ["no-pool"])])
def test_a_pool_selector_must_match_a_pool(store, pool, codes):
    spec = {"kubeletConfig": {"maxPods": 500}, "machineConfigPoolSelector": match(pool=pool)}
    store.add(body(f"KubeletConfig.{CONFIG}", "k", spec=spec))
    store.add(body(f"MachineConfigPool.{CONFIG}", "worker", {"pool": "worker"}))
    assert run("--check kubeletconfigs").codes == codes
