"""One test's view of the real cluster, and of the installed command."""

import json
import os
import secrets
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import quote

from kubectl_safelabel.core.report.codes import CODES
from kubectl_safelabel.core.report.findings import Severity


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def report(self):
        report = json.loads(self.out)
        for finding in report["findings"]:
            assert Severity(finding["severity"]) in CODES[finding["code"]].severities, finding
        return report

    @property
    def rows(self):
        return self.report["results"]

    @property
    def results(self):
        return [row["result"] for row in self.rows]

    @property
    def findings(self):
        return [(finding["severity"], finding["code"]) for finding in self.report["findings"]]

    @property
    def said(self):
        return [f"{finding['severity']}: {finding['message']}" for finding in self.report["findings"]]


def split(words):
    return shlex.split(words) if isinstance(words, str) else [str(word) for word in words]


def execute(command, env, stdin="", cwd=None):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(command, env=env, input=data, capture_output=True, cwd=cwd, timeout=180)
    result = Done(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in result.text, result.text
    return result


def eventually(probe, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Shell:
    """Runs commands in a folder of its own."""

    def __init__(self, env, folder):
        # Under `make coverage`, these make the installed command measure itself.
        measuring = {name: value for name, value in os.environ.items() if name.startswith("COVERAGE_")}
        self.env, self.folder = env | measuring, folder
        self.command = ["kubectl-safelabel"]  # kubectl would only add its own start-up to each call.

    def stop_measuring(self):
        """Keep `make coverage` out of later commands, for a test that leaves it no way to finish."""
        self.env = {name: value for name, value in self.env.items() if not name.startswith("COVERAGE_")}

    def kubectl(self, words, stdin="", env=None):
        return execute(["kubectl", *split(words)], self.env | (env or {}), stdin, self.folder)

    def run(self, words, stdin="", env=None):
        return execute([*self.command, *split(words)], self.env | (env or {}), stdin, self.folder)

    def report(self, words, **options):
        return self.run(["-o", "report", *split(words)], **options)

    def start(self, words, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*self.command, *split(words)]
        return subprocess.Popen(command, env=self.env, cwd=self.folder, text=True, **pipes | options)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path


def finish(process):
    out, err = process.communicate(timeout=120)
    assert "Traceback" not in (err or ""), err
    return Done(process.returncode, out or "", err or "")


class Kube(Shell):
    """Has a fresh namespace, which its kubeconfig selects. Objects are known by their API paths."""

    def __init__(self, plane, folder):
        super().__init__(plane.environment(folder) | {"XDG_CACHE_HOME": str(plane.folder / "cache")}, folder)
        self.plane, self._created = plane, []
        self.namespace = self.new_namespace()
        self.connect()

    def connect(self, server=None, user=None, **cluster):
        path = self.plane.write_kubeconfig(
            self.folder / "kubeconfig", server, user, self.namespace, **cluster
        )
        self.env["KUBECONFIG"] = str(path)

    def new_namespace(self, labels=None):
        name = f"t-{secrets.token_hex(4)}"
        self.plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return name

    def create(self, api_version, kind, name, labels=None, namespace=None, metadata=None, **fields):
        root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
        resource = self._resource(root, kind)
        scope = f"/namespaces/{namespace or self.namespace}" if resource["namespaced"] else ""
        collection = f"{root}{scope}/{resource['name']}"
        metadata = {"name": name, "labels": labels, **(metadata or {})}
        self.plane.call(
            "POST", collection, {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
        )
        path = f"{collection}/{quote(name, safe='')}"
        self._created.append(path)
        return path

    def configmap(self, name, labels=None, **options):
        return self.create("v1", "ConfigMap", name, labels, **options)

    def configmaps(self, count, labels=None):
        collection = f"/api/v1/namespaces/{self.namespace}/configmaps"
        bodies = [{"metadata": {"name": f"c{n:04}", "labels": labels}} for n in range(count)]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda body: self.plane.call("POST", collection, body), bodies))

    def node(self, name, labels=None, **options):
        return self.create("v1", "Node", name, labels, **options)

    def allow(self, user, verbs, resources=("configmaps",), **rule):
        """Grant rights in this namespace, and wait until the server has noticed."""
        rbac, name = "rbac.authorization.k8s.io/v1", f"r-{secrets.token_hex(4)}"
        self.create(
            rbac, "Role", name, rules=[{"apiGroups": ["*"], "resources": resources, "verbs": verbs, **rule}]
        )
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name}
        self.create(rbac, "RoleBinding", name, roleRef=role, subjects=[{"kind": "User", "name": user}])
        asked = {"namespace": self.namespace, "verb": verbs[0], "resource": resources[0]}
        asked["name"] = rule.get("resourceNames", [""])[0]
        review = {"spec": {"user": user, "resourceAttributes": asked}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self.plane.call("POST", reviews, review)["status"]["allowed"])

    def get(self, path):
        return self.plane.call("GET", path)

    def patch(self, path, body):
        return self.plane.call("PATCH", path, body)

    def relabel(self, path, labels):
        return self.patch(path, {"metadata": {"labels": labels}})

    def delete(self, path):
        self.plane.request("DELETE", f"{path}?gracePeriodSeconds=0&propagationPolicy=Background")

    def labels(self, path):
        return self.get(path)["metadata"].get("labels", {})

    def all_labels(self, resource="configmaps", root="/api/v1"):
        items = self.get(f"{root}/namespaces/{self.namespace}/{resource}")["items"]
        return {item["metadata"]["name"]: item["metadata"].get("labels", {}) for item in items}

    def foresee(self, words):
        """The printed findings of a server dry run, but for the usual notes on what is handed on."""
        done = self.report(f"{words} --overwrite --dry-run=server")
        assert done.code == any(line.startswith("disruptive") for line in done.said), done.text
        findings = zip(done.said, done.report["findings"], strict=True)
        return [
            line
            for line, found in findings
            if "handed-on" not in found["code"]
            and (found["message"] in done.err or found["code"] == "server-warning")
        ]

    def clean_up(self):
        for path in reversed(self._created):
            self.delete(path)

    def _resource(self, root, kind):
        def served():
            reply = self.plane.request("GET", root)
            resources = reply.json()["resources"] if reply.status == 200 else []
            return next((r for r in resources if r["kind"] == kind and "/" not in r["name"]), None)

        return eventually(served)
