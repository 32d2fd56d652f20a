"""A ServiceMonitor's `podTargetLabels`, which reads the pods behind the monitor's Services."""

import pytest

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from tests.support.objects import READY, findings, thing

MONITOR = thing(
    "ServiceMonitor.monitoring.coreos.com",
    "spec: {selector: {matchLabels: {scrape: 'yes'}}, podTargetLabels: [team]}",
)
POD = thing("Pod", READY, labels={"app": "web", "team": "pay", "other": "1"})


def service(app="web", scrape="yes"):
    return thing("Service", f"spec: {{selector: {{app: {app}}}}}", labels={"scrape": scrape})


def test_a_scraped_pod_loses_the_key():
    [finding] = findings(POD, "team-", MONITOR, service())
    assert (finding.severity.value, finding.code) == ("warning", "monitoring")
    assert "spec.podTargetLabels[0] stops finding its key on pod/x" in finding.message


def test_a_pod_template_loses_the_key():
    workload = thing(
        "Deployment.apps",
        "spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web, team: pay}}}}",
    )
    found = findings(workload, "team-", MONITOR, service(), field=TEMPLATE_LABELS)
    assert [finding.code for finding in found] == ["monitoring"]


@pytest.mark.parametrize(
    ("words", "other"),
    [
        ("other-", service()),
        ("team=data", service()),
        ("team-", service("db")),
        ("team-", service(scrape="no")),
    ],
)
def test_another_key_or_a_pod_that_is_not_scraped_is_harmless(words, other):
    assert findings(POD, words, MONITOR, other) == []
