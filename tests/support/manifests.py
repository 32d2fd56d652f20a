"""Small manifests that a real server accepts, for the tests that apply or compare them."""

import json

import yaml

from tests.support.workloads import match, template


def manifest(api_version, kind, name, labels=None, **fields):
    metadata = {"name": name} | ({"labels": labels} if labels else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def configmap(name="c", **labels):
    return manifest("v1", "ConfigMap", name, labels)


def workload(pods, selector=None, name="web", kind="Deployment", labels=None, pod_spec=None, **spec):
    spec |= {"selector": match(**selector or pods), "template": template(pods, **pod_spec or {})}
    return manifest("apps/v1", kind, name, labels, spec=spec)


def job(pods, name="migrate", **spec):
    return manifest("batch/v1", "Job", name, spec={"template": template(pods, restartPolicy="Never"), **spec})


def service(selector, name="web", labels=None):
    return manifest("v1", "Service", name, labels, spec={"selector": selector, "ports": [{"port": 80}]})


def policy(selector, name="web"):
    spec = {"podSelector": match(**selector), "ingress": [{}]}
    return manifest("networking.k8s.io/v1", "NetworkPolicy", name, spec=spec)


def budget(selector, name="web"):
    spec = {"selector": match(**selector), "maxUnavailable": 1}
    return manifest("policy/v1", "PodDisruptionBudget", name, spec=spec)


def as_yaml(*bodies):
    return yaml.safe_dump_all(json.loads(json.dumps(bodies)), sort_keys=False)
