"""What selects a namespace."""

import pytest

from tests.support.workloads import match, network_policy, pod

ADMISSION = "admissionregistration.k8s.io"
ENFORCE = "pod-security.kubernetes.io/enforce"


def test_a_peer_in_another_namespaces_policy_stops_matching(kube):
    client = kube.new_namespace({"access": "db", "team": "pay"})
    peers = [{"namespaceSelector": match(access=value)} for value in ("db", "database")]
    network_policy(kube, "db", ingress=[{"from": peers}], policyTypes=["Ingress"], egress=[{"to": peers}])
    assert kube.foresee(f"ns {client} team-") == kube.foresee(f"ns {client} access=database") == []
    assert kube.foresee(f"ns {client} access-") == [
        f"warning: networkpolicy.networking.k8s.io/db in {kube.namespace}: "
        f"ingress rule 1 stops matching namespace/{client}"
    ]


def test_webhooks_and_policy_bindings(kube):
    namespace = kube.new_namespace({"audited": "yes"})
    webhook = {
        "name": "inject.example.com",
        "clientConfig": {"url": "https://127.0.0.1:1"},  # With no rules, it is never called.
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "namespaceSelector": match(inject="on"),
    }
    kube.create(f"{ADMISSION}/v1", "MutatingWebhookConfiguration", "mesh", webhooks=[webhook])
    resources = {"namespaceSelector": match(audited="yes")}
    binding = {"policyName": "outdated", "validationActions": ["Audit"], "matchResources": resources}
    kube.create(f"{ADMISSION}/v1", "ValidatingAdmissionPolicyBinding", "log", spec=binding)
    assert kube.foresee(f"ns {namespace} inject=off") == []
    assert kube.foresee(f"ns {namespace} inject=on audited-") == [
        f"warning: mutatingwebhookconfiguration.{ADMISSION}/mesh: "
        f"inject.example.com starts applying to namespace/{namespace}",
        f"warning: validatingadmissionpolicybinding.{ADMISSION}/log: stops applying to namespace/{namespace}",
    ]


def test_a_pod_security_level_that_running_pods_violate_is_rejected_before_the_write(kube):
    pod(kube, "a", {})
    path = f"/api/v1/namespaces/{kube.namespace}"
    done = kube.report(f"ns {kube.namespace} {ENFORCE}=restricted team=pay")
    assert (done.code, done.results) == (1, ["rejected", "skipped"])
    assert set(done.findings) == {("warning", "server-warning"), ("disruptive", "pod-security")}
    assert ENFORCE not in kube.labels(path)
    harmless = kube.report(f"ns {kube.namespace} {ENFORCE}=baseline")
    assert (harmless.code, harmless.findings, kube.labels(path)[ENFORCE]) == (0, [], "baseline")


@pytest.mark.parametrize(
    ("states", "disruptive"),
    [(["Succeeded"], False), (["Failed"] * 2, False), (["Succeeded", "Ready"], True)],
)
def test_pods_that_have_ended_violate_nothing(kube, states, disruptive):
    for number, state in enumerate(states):
        pod(kube, f"p{number}", {}, state)
    said = kube.foresee(f"ns {kube.namespace} {ENFORCE}=restricted")
    assert any("violate the new PodSecurity" in line for line in said)
    assert any(line.startswith("disruptive") for line in said) == disruptive


@pytest.mark.parametrize("flag", ["--no-preflight", "--dry-run=client"])
def test_without_a_rehearsal_pod_security_is_said_not_to_be_checked(kube, flag):
    done = kube.report(f"ns {kube.namespace} {ENFORCE}=restricted {flag}")
    assert (done.code, done.findings) == (0, [("note", "not-checked")])
