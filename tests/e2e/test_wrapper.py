"""bin/wrapper/kubectl. Each script runs with the real kubectl, and then with the wrapper ahead of it."""

import json
import os
import shutil

import pytest

from scripts.tools import ROOT
from tests.support.kube import execute
from tests.support.workloads import deployment, pod, service

WRAPPER = ROOT / "bin/wrapper"
ENFORCE = "pod-security.kubernetes.io/enforce"
FRESH = "kubectl create cm fresh --dry-run=client -o yaml"

# The ways in which public scripts use `kubectl label`. $NS is the namespace, and $N1 and $N2 are nodes.
SUCCEEDING = [
    f"{FRESH} | kubectl label --local -f - k=v -o yaml | kubectl apply -f -",
    f"{FRESH} | kubectl label --local -f - --dry-run=client -o yaml k=v | grep -x '    k: v'",
    f"{FRESH} | kubectl label -f - a=1 b.io/c=2 --local -o json | kubectl create -f -",
    '[ $(kubectl label --local --overwrite -f dir/a.json k=v -o "jsonpath={.metadata.labels.k}") = v ]',
    "kubectl get cm a b -o json | kubectl label -f - k=v",
    "kubectl label -f - k=v </dev/null",
    "kubectl label cm -l no=match --list",
    "kubectl label node $N1 absent- 2>/dev/null || true",
    'kubectl --kubeconfig="$KUBECONFIG" label node $N1 pool-',
    "kubectl label namespace $NS istio-injection- istio.io/rev=$UNSET --overwrite",
    "kubectl label nodes $N1 $N2 k=true",
    'printf "a\\nb\\n" | while read -r name; do kubectl label cm "$name" k=v; done',
    "kubectl label cm --context throwaway --overwrite ${UNSET:---all} env=test >&2",
    "kubectl label cm -l 'env in (prod,test)' k=v --overwrite",
    "kubectl label cm -l no=match k=v",
    "kubectl label secrets --all k=v",
    "echo k=v env=test | xargs kubectl label cm a --overwrite",
    "kubectl get cm -o name | xargs -I {} kubectl label {} --overwrite k=v",
    "kubectl get cm -l env --no-headers | awk '{print $1}' | xargs -I {} kubectl label cm {} env-",
    f"kubectl label --dry-run=server --overwrite ns $NS {ENFORCE}=restricted 2>&1 >/dev/null | grep ^Warning",
    f"[ $(kubectl label --dry-run=server ns $NS {ENFORCE}=restricted 2>&1 | grep -c '^Warning') = 2 ]",
    f"kubectl label ns $NS {ENFORCE}=restricted --overwrite 2>&1 | grep 'violate the new PodSecurity'",
    "kubectl label cm a banned=1 --dry-run=server 2>&1 >/dev/null | grep 'that is not allowed here'",
    "kubectl label cm a env=dev 2>&1 >/dev/null | grep -e --overwrite",
    '[ "$(kubectl label --list=true cm a | sort | xargs)" = "env=prod tier=" ]',
    "kubectl label --list $(kubectl get cm -o name) | grep env=dev",
    "kubectl label nodes k='' --selector=home=$NS --overwrite",
    "kubectl --context throwaway label namespace $NS k=v",
    "kubectl -n $NS label --overwrite deploy web app.kubernetes.io/managed-by=Helm",
    "kubectl --namespace=$NS --request-timeout 30s label cm/a k=v",
    'cat "$KUBECONFIG" | kubectl label cm a k=v --kubeconfig /dev/stdin',
    "kubectl label cm a env=prod && kubectl label cm a env=prod",
    "kubectl label --overwrite=true pod web app=standby",
    "printf 'all:\\n\\t@kubectl label --overwrite=true cm/a env=test\\n' | make -f -",
    "kubectl label all -l app=web k=$UNSET",
    "kubectl label pods --all-namespaces --field-selector=metadata.namespace=$NS k=v",
    "kubectl label deployment,service web k=v",
    "kubectl label cm a k=v --field-manager=script",
    "kubectl label node $N1 topology.kubernetes.io/zone=a node-role.kubernetes.io/infra= --overwrite",
]
FAILING = [
    "kubectl label cm/a nope/b k=v",
    "kubectl label -f dir/a.json -f missing.json k=v",
    "echo a b | xargs kubectl label cm --overwrite k=v",
    "kubectl label -f dir --recursive k=v",
    "kubectl label cm a env- branch=feature/x",
    "kubectl label cm a b env=dev k=v",
    "kubectl label nodes $UNSET k=true",
    'kubectl label node "$UNSET" k=true',
    "kubectl label cm a missing b k=v",
    "echo a k=v b | xargs kubectl label cm",
    f"kubectl label --dry-run=server --overwrite ns $NS {ENFORCE}=baseline 2>&1 | grep -i warning",
    "kubectl label -n $NS cm a banned=1 k=v --overwrite",
    "kubectl -n label label cm a k=v",
    "kubectl label cm a hash=$(printf %064d 1) --overwrite",
    "kubectl label cm a 'k!=v'",
    "kubectl label cm a k=v --server https://127.0.0.1:1",
]


def in_shell(kube, script, setting=None, path=WRAPPER, **variables):
    env = kube.env | variables | ({"KUBECTL_SAFELABEL": setting} if setting else {})
    env["PATH"] = os.pathsep.join(filter(None, [path and str(path), env["PATH"]]))
    return execute(["sh", "-c", script], env, cwd=kube.folder)


def outcome(kube, script, path):
    """The script's exit code, and the labels that it leaves."""
    namespace = kube.namespace = kube.new_namespace({"istio-injection": "enabled"})
    kube.connect()
    kube.configmap("a", {"env": "prod", "tier": ""})
    kube.configmap("b", {"env": "dev"})
    paths = [kube.node(f"{namespace}-{n}", {"home": namespace, "pool": "a"}) for n in (1, 2)]
    paths += [deployment(kube, "web", {"app": "web"}), service(kube, "web", {"app": "web"})]
    paths += [pod(kube, "web", {"app": "web"}), f"/api/v1/namespaces/{namespace}"]
    kube.write("dir/a.json", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
    kube.write("dir/deep/broken.json", "{")
    done = in_shell(kube, script, "compatible", path, NS=namespace, N1=f"{namespace}-1", N2=f"{namespace}-2")
    labels = json.dumps([kube.all_labels(), *map(kube.labels, paths)], sort_keys=True)
    return done.code, labels.replace(namespace, "NS")


@pytest.mark.parametrize("script", SUCCEEDING + FAILING)
def test_an_old_script_keeps_its_outcome(kube, script):
    code, labels = outcome(kube, script, None)
    assert outcome(kube, script, WRAPPER) == (code, labels)
    assert bool(code) == (script in FAILING)


def test_the_setting_for_people_has_every_safeguard(kube):
    service(kube, "web", {"app": "web"})
    path = pod(kube, "web", {"app": "web"})
    scripts = ("pod web app-", "pod web missing k=v", "pod -l no=match k=v", "pod web")
    assert [in_shell(kube, f"kubectl -n $NS label {s}", NS=kube.namespace).code for s in scripts] == [
        1,
        1,
        1,
        2,
    ]
    assert kube.labels(path) == {"app": "web"}
    assert "added" in in_shell(kube, "kubectl label pod web k=v").out
    assert in_shell(kube, "kubectl safelabel --undo").code == 0
    assert kube.labels(path) == {"app": "web"}


def test_other_commands_reach_kubectl_unchanged_past_any_number_of_copies(kube):
    shutil.copytree(WRAPPER, kube.folder / "second copy")
    path = os.pathsep.join(map(str, [WRAPPER, kube.folder / "second copy", WRAPPER]))
    done = in_shell(
        kube, "kubectl create cm label --from-literal='a=b  *' -o jsonpath='{.data.a}'", path=path
    )
    assert (done.code, done.out) == (0, "b  *")


def test_a_copy_called_oc_runs_oc(shell):
    shell.write("real/oc", '#!/bin/sh\necho "oc $*"\n').chmod(0o755)
    shell.write("first/oc", (WRAPPER / "kubectl").read_text()).chmod(0o755)
    path = f"{shell.folder}/first:{shell.folder}/real"
    assert in_shell(shell, "oc whoami; oc label --version", path=path).out.split()[:3] == [
        *("oc", "whoami", "kubectl-safelabel")
    ]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("KUBECTL_SAFELABEL=fast kubectl label cm a k=v", "must be safe or compatible"),
        (f"PATH={WRAPPER} kubectl label cm a k=v", "kubectl-safelabel is not on the PATH"),
        (f"PATH={WRAPPER} kubectl get cm", "the real kubectl is not on the PATH"),
    ],
)
def test_a_wrong_setup_is_named(shell, script, cause):
    done = in_shell(shell, script)
    assert (done.code, cause in done.err) == (1, True)
