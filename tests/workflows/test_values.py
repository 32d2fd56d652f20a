"""Moving one value of a key, and editing an entry of a selector."""

import pytest
import yaml

from tests.support.bodies import body, configmap, ready_pod, service, workload
from tests.support.in_process import run

TWO_SPELLINGS = "--rename env:Prod=env:prod --rename env:PROD=env:prod"


def budget(*values, key="env"):
    selector = {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}
    return body("PodDisruptionBudget.policy", "b", spec={"selector": selector})


@pytest.mark.parametrize(
    ("words", "before", "after"),
    [
        (TWO_SPELLINGS, {"env": "PROD"}, {"env": "prod"}),
        (TWO_SPELLINGS, {"env": "test"}, {"env": "test"}),
        ("--rename role:master=x.io/control-plane:", {"role": "master"}, {"x.io/control-plane": ""}),
        ("--rename role:master=x.io/control-plane:", {"role": "worker"}, {"role": "worker"}),
        ("--rename role:master=kind", {"role": "master"}, {"kind": "master"}),
        ("--copy role=has-role:true", {"role": "master"}, {"role": "master", "has-role": "true"}),
    ],
)
def test_only_the_named_value_moves_and_undo_brings_it_back(store, words, before, after):
    store.add(configmap("c", **before))
    ran = run(f"cm/c {words}")
    assert (ran.code, store.labels("configmap/c")) == (0, after)
    assert len({row["key"] for row in ran.report["results"]}) == len(ran.results)
    run("--undo")
    assert store.labels("configmap/c") == before


@pytest.mark.parametrize(
    "words",
    [
        *("--rename env:a=env:a", "--rename env:a=env", "--copy env:a=env:b", "--rename env:a=env:b/c"),
        *(
            "--rename 'a.io/*:x=b.io/*'",
            "--rename env:a=env:b --rename env:b=env:c",
            "--rename env:a=env:b env=c",
        ),
    ],
)
def test_a_move_that_cannot_be_made_is_rejected(store, words):
    store.add(configmap("c", env="a"))
    ran = run(f"cm/c {words}")
    assert (ran.code, set(ran.results), store.written) == (1, {"rejected"}, [])


@pytest.mark.parametrize(
    ("words", "before", "after"),
    [
        (TWO_SPELLINGS, budget("Prod", "test", "PROD"), budget("prod", "test")),
        (TWO_SPELLINGS, budget("test"), budget("test")),
        ("--rename env:Prod=stage:prod", budget("Prod"), budget("prod", key="stage")),
        ("--rename env:Prod=stage:prod", budget("Prod", "test"), None),
    ],
)
def test_the_values_of_an_expression(store, tmp_path, words, before, after):
    store.add(before)
    assert run(f"pdb/b --for selectors {words}").code == (after is None)
    assert store.objects["poddisruptionbudget/b"] == (after or before)
    run("--undo")
    assert store.objects["poddisruptionbudget/b"] == before
    for flow in (None, False):
        (tmp_path / "b.yaml").write_text(yaml.safe_dump(before, default_flow_style=flow))
        run(f"--in-place -f b.yaml --for selectors {words}")
        assert yaml.safe_load((tmp_path / "b.yaml").read_text()) == (after or before)


def test_a_blue_green_switch_is_judged_by_its_ready_pods(store):
    store.add(
        service("web", {"app": "web", "color": "blue"}), ready_pod("b", {"app": "web", "color": "blue"})
    )
    switch = "svc/web --for selectors color=green"
    assert "--overwrite" in run(switch).report["results"][0]["reason"]
    assert run(f"{switch} --overwrite").disruptive == ["service-endpoints"]
    store.add(ready_pod("g", {"app": "web", "color": "green"}))
    assert (run(f"{switch} --overwrite").code, store.labels("service/web", "spec.selector")["color"]) == (
        0,
        "green",
    )
    assert run("svc/web --for selectors color-").results == ["removed"]
    assert (run("--undo").code, store.labels("service/web", "spec.selector")["color"]) == (0, "green")


def test_a_selector_entry_that_cannot_be_edited(store):
    store.add(workload("web", {"app": "web"}), configmap("c"), budget("a"))
    for target in ("deploy/web app=x", "cm/c app=x", "pdb/b env-"):
        assert run(f"{target} --for selectors --overwrite").results == ["rejected"]
    assert run("pdb/b --for selectors app=x").results == ["added"]
