"""The table of rules, and the promise that every mode runs the same ones."""

import copy
import json
import random

import pytest

from kubectl_safelabel import judge
from kubectl_safelabel.core.objects import Ref, replaced
from kubectl_safelabel.core.report.codes import CODES
from kubectl_safelabel.rules import RULES
from tests.support.bodies import body, node, ready_pod, service, workload
from tests.support.in_process import run
from tests.support.memory_store import name_of
from tests.support.workloads import match, template

VALUES = {"app": ["web", "api", "wbe"], "tier": ["front", "back", ""], "chart": ["web-1.0"]}
MONITORING = "monitoring.coreos.com"


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.function)
def test_each_rule_exists_and_has_known_codes(rule):
    assert callable(judge._function(rule))
    assert set(rule.codes.split()) <= CODES.keys()


def random_objects(chance):
    def labels(least=1):
        return {
            key: chance.choice(VALUES[key])
            for key in chance.sample(["app", "tier"], chance.randint(least, 2))
        }

    def deployment(name):
        selector = dict([labels().popitem()])
        spread = [{"topologyKey": "zone", "labelSelector": match(**labels())}]
        pod_spec = chance.choice([{}, {}, {"nodeSelector": labels()}, {"topologySpreadConstraints": spread}])
        return workload(name, selector, labels(0) | selector, pod_spec=pod_spec)

    makers = [
        deployment,
        deployment,
        lambda name: replaced(service(name, labels()), "metadata.labels", labels(0)),
        lambda name: service(name, labels()),
        lambda name: body("PodDisruptionBudget.policy", name, spec={"selector": match(**labels())}),
        lambda name: body("PodDisruptionBudget.policy", name, spec={"selector": match(**labels())}),
        lambda name: body("NetworkPolicy.networking.k8s.io", name, spec={"podSelector": match(**labels())}),
        lambda name: body(
            "CronJob.batch", name, spec={"jobTemplate": {"spec": {"template": template(labels())}}}
        ),
        lambda name: body(
            f"ServiceMonitor.{MONITORING}", name, labels(), spec={"selector": match(**labels())}
        ),
        lambda name: body(
            f"Prometheus.{MONITORING}", name, spec={"serviceMonitorSelector": match(**labels())}
        ),
        lambda name: ready_pod(name, labels()),
        lambda name: node(name, labels()),
    ]
    made = (chance.choice(makers)(chance.choice(["web", "api", "db"])) for _ in range(chance.randint(4, 12)))
    return list({name_of(Ref.of(item)): item for item in made}.values())


def random_edit(chance):
    key = chance.choice(["app", "app", "tier", "tier", "chart"])
    change = chance.choice([f"{key}={chance.choice(VALUES[key])}"] * 3 + [f"{key}-", f"--rename {key}=name"])
    return f"{change} --overwrite --yes"


def faults(ran):
    found = (finding for finding in ran.report["findings"] if finding["object"])
    return {
        (finding["code"], about["kind"], about["name"])
        for finding in found
        for about in (finding["object"], *finding["otherObjects"])
    }


def save(path, bodies):
    without_uid = (
        item | {"metadata": {k: v for k, v in item["metadata"].items() if v and k != "uid"}}
        for item in bodies
    )
    path.write_text("\n".join(json.dumps(item, indent=1) for item in without_uid))


def parts_of(item):
    kind = item["kind"]
    if kind in ("Deployment", "CronJob"):
        return ["pods", "pods,selectors"]
    return ["self"] if kind in ("Pod", "Node") else ["self", "selectors", "selectors"]


def new_faults_in_files(seed, tmp_path):
    """Make a random edit in random files, check the promise, and return the faults that the edit created."""
    chance, before, after = random.Random(seed), tmp_path / "before.json", tmp_path / "after.json"
    bodies = random_objects(chance)
    for path in (before, after):
        save(path, bodies)
    target = chance.choice(bodies)
    part = chance.choice(parts_of(target))
    edit = f"--in-place -f {after} {target['kind']} --for {part} {random_edit(chance)}"
    predicted = run(f"{edit} --dry-run")
    run(edit)
    created = faults(run(f"--check -f {after}")) - faults(run(f"--check -f {before}"))
    assert created <= faults(predicted), (seed, edit)
    assert created <= faults(run(f"--diff -f {after} --base {before}")), (seed, edit)
    return created


def new_faults_on_a_cluster(seed, store):
    """Make a random edit among random objects, check the promise, and return the faults that it created."""
    chance, store.objects = random.Random(seed), {}
    bodies = (*random_objects(chance), *random_objects(chance), node("n"))
    store.add(*(item for item in bodies if MONITORING not in item["apiVersion"]))
    name, check = chance.choice(list(store.objects)), "--check deploy,svc,pdb,netpol,cronjob,pods,nodes"
    edit = f"{name} --for {chance.choice(parts_of(store.objects[name]))} {random_edit(chance)} --no-history"
    earlier, predicted = faults(run(check)), run(f"{edit} --dry-run")
    run(edit)
    created = faults(run(check)) - earlier
    assert created <= faults(predicted), (seed, edit)
    return created


def test_a_fault_that_an_edit_of_files_creates_is_reported_by_its_dry_run_and_by_a_diff(tmp_path):
    codes = {code for seed in range(250) for code, _, _ in new_faults_in_files(seed, tmp_path)}
    assert codes >= {"selects-nothing", "overlapping-selectors", "disruption-budget", "volatile-selector"}


def test_a_fault_that_an_edit_of_a_cluster_creates_is_reported_by_its_dry_run(store):
    codes = {code for seed in range(300) for code, _, _ in new_faults_on_a_cluster(seed, store)}
    assert codes >= {"selects-nothing", "overlapping-selectors", "disruption-budget"}


def test_a_gate_stops_an_edit_that_creates_a_fault(tmp_path):
    path = tmp_path / "all.json"
    save(path, [workload("web", {"app": "web"}), workload("api", {"id": "api"})])
    text, ran = (
        path.read_text(),
        run(f"--in-place -f {path} --for pods app=web --fail-on overlapping-selectors"),
    )
    assert (ran.code, path.read_text()) == (1, text)


def test_a_fault_behind_a_louder_finding_is_only_in_the_report_unless_it_is_asked_for(store):
    store.add(ready_pod("a", {"app": "web"}), service("web", {"app": "web"}))
    ran = run("pod/a app- --dry-run --yes --warnings-as-errors")
    assert (ran.code, ran.codes, "selects-nothing" in ran.err) == (
        0,
        ["service-endpoints", "selects-nothing"],
        False,
    )
    assert run("pod/a app- --dry-run --yes --fail-on selects-nothing").code == 1


def paths_in(value, path=()):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for step, member in members:
        yield (*path, step)
        yield from paths_in(member, (*path, step))


@pytest.mark.parametrize("seed", range(120))
def test_an_object_of_the_wrong_shape_hides_no_other_fault(tmp_path, seed):
    chance, path, base = random.Random(seed), tmp_path / "all.json", tmp_path / "base.json"
    bodies = [item for item in random_objects(chance) if "spec" in item]
    overlapping = [workload(name, {"id": "twin"}) for name in ("one", "two")]
    save(base, bodies)
    holder = broken = copy.deepcopy(bodies.pop())
    *parents, last = chance.choice(list(paths_in(broken["spec"], ("spec",))) or [("spec",)])
    for step in parents:
        holder = holder[step]
    holder[last] = chance.choice([["x"], [["x"]], {"x": {"y": []}}, "x", 7, None, True])
    save(path, [*bodies, broken, *overlapping])
    for words in ("--check -v 1", f"--diff --base {base}"):
        assert "overlapping-selectors" in run(f"{words} -f {path}").codes
    assert run(f"--in-place -f {path} --for self,pods,selectors --rename app=name --dry-run").code in (
        0,
        1,
        4,
    )


def test_a_rule_that_trips_over_an_object_names_it_and_goes_on(tmp_path):
    path, odd = tmp_path / "all.json", workload("odd", {"id": "odd"}, {"id": "odd", "list": ["x"]})
    spec = {"parentRefs": [{"name": ["not", "a", "name"]}]}
    route = body("HTTPRoute.gateway.networking.k8s.io", "r", spec=spec)
    save(path, [odd, route, *(workload(name, {"id": "twin"}) for name in ("one", "two"))])
    assert faults(run(f"--check -f {path}")) >= {
        ("not-checked", "HTTPRoute", "r"),
        ("overlapping-selectors", "Deployment", "one"),
    }
