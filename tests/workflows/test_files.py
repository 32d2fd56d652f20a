"""What `--in-place` says about an edit in plain files."""

import json

import pytest
import yaml

from tests.support.bodies import body, service, workload
from tests.support.in_process import run
from tests.support.workloads import match, template

PODS = {"app": "web", "team": "pay"}
RENAME = "--for self,pods,selectors --rename team=owner"


@pytest.fixture
def edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def edit(words, *bodies):
        (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(json.loads(json.dumps(bodies))))
        ran = run(f"--in-place -f all.yaml {words}")
        return ran, list(yaml.safe_load_all((tmp_path / "all.yaml").read_text()))

    return edit


def gaps(ran):
    return [
        (f["severity"], f["object"]["kind"]) for f in ran.report["findings"] if f["code"] == "rollout-gap"
    ]


def test_a_selector_that_changes_with_its_template_leaves_a_gap(edit):
    policy = body(
        "NetworkPolicy.networking.k8s.io",
        "p",
        spec={"podSelector": {}, "ingress": [{"from": [{"podSelector": match(team="pay")}]}]},
    )
    ran, _ = edit(RENAME, workload("web", {"app": "web"}, PODS), service("web", {"team": "pay"}), policy)
    assert (ran.code, gaps(ran)) == (0, [("warning", "Service"), ("warning", "NetworkPolicy")])


def test_a_selector_that_moves_to_a_key_which_the_pods_already_have_leaves_none(edit):
    ran, _ = edit(
        RENAME, workload("web", {"app": "web"}, PODS | {"owner": "pay"}), service("web", {"team": "pay"})
    )
    assert (ran.code, gaps(ran)) == (0, [])


JOB = body("Job.batch", "j", spec={"template": template(PODS)})
CLAIMS = workload(
    "db", {"app": "db"}, type_="StatefulSet.apps", volumeClaimTemplates=[{"metadata": {"labels": PODS}}]
)


@pytest.mark.parametrize("original", [JOB, CLAIMS], ids=["job", "claim"])
def test_a_rename_in_an_immutable_template_must_be_confirmed(edit, original):
    assert edit(RENAME, original)[0].disruptive == ["immutable-selector"]
    assert "team" not in json.dumps(edit(f"{RENAME} --yes", original)[1])


@pytest.mark.parametrize(
    "change",
    [
        {"metadata": {"name": "j", "annotations": {"helm.sh/hook": "pre-upgrade"}}},
        {"spec": JOB["spec"] | {"suspend": True}},
    ],
    ids=["hook", "suspended"],
)
def test_a_job_that_is_recreated_or_has_not_started_may_change(edit, change):
    assert edit(RENAME, JOB | change)[0].code == 0


def test_a_rename_for_pods_reaches_a_job_template_and_names_pod_metadata(edit):
    jobs = {"metadata": {"labels": PODS}, "spec": {"template": template(PODS)}}
    prometheus = body("Prometheus.monitoring.coreos.com", "p", spec={"podMetadata": {"labels": PODS}})
    ran, [cron_job, _] = edit(RENAME, body("CronJob.batch", "c", spec={"jobTemplate": jobs}), prometheus)
    assert "team" not in json.dumps(cron_job)
    assert [f["field"] for f in ran.report["findings"] if f["code"] == "not-checked"] == [
        "spec.podMetadata.labels"
    ]


@pytest.mark.parametrize(
    ("types", "labeled"), [("svc", ["Service"]), ("deploy,widgets.example.com", ["Deployment", "Widget"])]
)
def test_types_limit_an_edit(edit, types, labeled):
    _, bodies = edit(
        f"{types} a=b", workload("web", PODS), service("web", PODS), body("Widget.example.com", "w")
    )
    assert [own["kind"] for own in bodies if own["metadata"]["labels"]] == labeled


def test_a_word_that_is_no_type_is_an_error(edit):
    ran, [written] = edit("svc,widgts a=b", service("web", PODS))
    assert (ran.code, ran.codes, written["metadata"]["labels"]) == (1, ["no-such-type"], None)
