"""The custom resources and admission policies that every test's cluster has."""

import contextlib
import json

from tests.support.kube import eventually

ADMISSION = "/apis/admissionregistration.k8s.io/v1"

# group, version, kind, scope, further names
CUSTOM_RESOURCES = [
    ("example.com", "v1", "Widget", "Namespaced", {"shortNames": ["wg"], "categories": ["toys"]}),
    ("example.com", "v1", "Gadget", "Cluster", {}),
    ("example.org", "v1", "Gadget", "Cluster", {}),
    ("example.org", "v1", "Deployment", "Namespaced", {}),
    ("apps.openshift.io", "v1", "DeploymentConfig", "Namespaced", {}),
    ("karpenter.sh", "v1", "NodePool", "Cluster", {}),
    ("machine.openshift.io", "v1beta1", "Machine", "Namespaced", {}),
    ("machine.openshift.io", "v1beta1", "MachineSet", "Namespaced", {}),
    ("machineconfiguration.openshift.io", "v1", "ContainerRuntimeConfig", "Cluster", {}),
    ("machineconfiguration.openshift.io", "v1", "KubeletConfig", "Cluster", {}),
    ("machineconfiguration.openshift.io", "v1", "MachineConfigPool", "Cluster", {"shortNames": ["mcp"]}),
]

_WHO = "request.userInfo"
# For ConfigMaps. The label that sets it off, what happens, and the message as a CEL expression.
POLICIES = [
    ("frozen", "Deny", "'this object is frozen'"),
    ("banned", "Deny", "'that is not allowed here'"),
    ("outdated", "Warn", "'a \"better\" label exists'"),
    (
        "witness",
        "Warn",
        f"'saw <' + {_WHO}.username + ' ' + {_WHO}.groups.join(',') + ' ' + {_WHO}.?uid.orValue('') + ' '"
        f" + {_WHO}.?extra['example.com/why'].orValue([]).join(',') + '>'",
    ),
]


def install(plane):
    for custom_resource in CUSTOM_RESOURCES:
        _define(plane, *custom_resource)
    for policy in POLICIES:
        _enforce(plane, *policy)
    for label, _, _ in POLICIES:
        eventually(lambda label=label: _sets_off_a_policy(plane, label))


def _define(plane, group, version, kind, scope, names, spec_schema=None):
    plural = f"{kind.lower()}s"
    shape = (
        {"properties": {"spec": spec_schema}}
        if spec_schema
        else {"x-kubernetes-preserve-unknown-fields": True}
    )
    schema = {"openAPIV3Schema": {"type": "object", **shape}}
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural, **names},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    body = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
    plane.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", body)


@contextlib.contextmanager
def custom_resource(plane, group, kind, spec_schema=None):
    """For the length of one test."""
    _define(plane, group, "v1", kind, "Namespaced", {}, spec_schema)
    eventually(lambda: plane.request("GET", f"/apis/{group}/v1/{kind.lower()}s").status == 200)
    try:
        yield
    finally:
        plane.call(
            "DELETE", f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{kind.lower()}s.{group}"
        )
        eventually(lambda: plane.request("GET", f"/apis/{group}/v1/{kind.lower()}s").status == 404)


def _enforce(plane, label, action, message):
    subject = "oldObject" if label == "frozen" else "object"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["UPDATE"]}
    check = {"expression": f"!{subject}.metadata.?labels.?{label}.hasValue()", "messageExpression": message}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}
    binding = {"policyName": label, "validationActions": [action]}
    for resource, spec in (
        ("validatingadmissionpolicies", policy),
        ("validatingadmissionpolicybindings", binding),
    ):
        plane.call("POST", f"{ADMISSION}/{resource}", {"metadata": {"name": label}, "spec": spec})


def _sets_off_a_policy(plane, label):
    configmaps = "/api/v1/namespaces/kube-public/configmaps"
    plane.request("POST", configmaps, {"metadata": {"name": label, "labels": {label: "1"}}})
    reply = plane.request("PATCH", f"{configmaps}/{label}?dryRun=All", {"data": {"a": "b"}})
    return "ValidatingAdmissionPolicy" in reply.data.decode() + json.dumps(reply.headers.get("Warning"))


_TEXTS = {"type": "object", "additionalProperties": {"type": "string"}}
_ANYTHING = {"type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
SELECTOR_SCHEMA = {"type": "object", "properties": {"matchLabels": _TEXTS, "matchExpressions": _ANYTHING}}


def with_selectors(*names):
    return {"type": "object", "properties": dict.fromkeys(names, SELECTOR_SCHEMA)}
