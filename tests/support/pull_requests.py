"""A Git repository in which a test makes a change, and the files that such tests share."""

import re

from scripts import tools
from tests.support.kube import Shell, execute
from tests.support.manifests import as_yaml, manifest, service, workload

APP = {"app": "web"}


class Repository(Shell):
    """Its home is outside the work tree, and helm is on its PATH."""

    def __init__(self, shell, name="repository"):
        identity = {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            for part, value in (("NAME", "test"), ("EMAIL", "test@example.invalid"))
        }
        path = {"PATH": f"{shell.env['PATH']}:{tools.helm_and_sops()}"}
        super().__init__(shell.env | identity | path, shell.folder / name)
        self.folder.mkdir()
        self.sh("git init -q -b main")

    def sh(self, command):
        done = execute(["bash", "-ec", command], self.env, cwd=self.folder)
        assert done.code == 0, done.text
        return done.out.strip()

    def change(self, files):
        for name, content in files.items():
            self.write(name, content)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def commit(self, files=None):
        self.change(files or {})
        self.sh("git add -A; git commit -q --allow-empty -m change")

    def diff(self, words=""):
        return self.report(f"--diff -Rf . --base HEAD {words}")


def application(tier="front", name="web", **spec):
    """A Deployment, and a Service that finds its pods only if their tier is "front"."""
    own = {"app": name}
    return as_yaml(workload(own | {"tier": tier}, own, name, **spec), service(own | {"tier": "front"}, name))


def chart(folder="chart", name="web"):
    """The Deployment selects by the value `tier`."""
    return {
        f"{folder}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n",
        f"{folder}/values.yaml": "tier: front\n",
        f"{folder}/templates/web.yaml": as_yaml(
            workload({"app": name, "tier": "{{ .Values.tier }}"}, name=name)
        ),
    }


def jsonnet(name="web"):
    return f"local tier = 'front';\n[{workload({'app': name, 'tier': 'TIER'}, name=name)}]\n".replace(
        "'TIER'", "tier"
    )


def helm_release(name="web"):
    spec = {"chart": {"spec": {"chart": name}}, "values": {"selectorLabels": {"tier": "front"}}}
    return as_yaml(manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec))


def argo_application(name="web"):
    spec = {"source": {"path": name, "kustomize": {"commonLabels": {"tier": "front"}}}}
    return as_yaml(manifest("argoproj.io/v1alpha1", "Application", name, spec=spec))


def flux_kustomization(name="web", path="./apps", **spec):
    patch = "- {op: add, path: /spec/template/metadata/labels/tier, value: front}"
    spec |= {
        "interval": "10m",
        "path": path,
        "prune": True,
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
        "patches": [{"target": {"kind": "Deployment"}, "patch": patch}],
    }
    body = manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec=spec)
    body["metadata"]["namespace"] = "flux-system"
    return as_yaml(body)


def blocks_of_manual(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (tools.ROOT / "docs/diff.md").read_text())


def statuses(done):
    return {file["path"]: file["status"] for file in done.report["files"]}


def failures(done):
    """The code and the file of each finding that fails the run."""
    return [
        (finding["code"], finding["file"] and finding["file"].removeprefix("./"))
        for finding in done.report["findings"]
        if finding["severity"] in ("error", "disruptive") and not finding.get("allowed")
    ]
