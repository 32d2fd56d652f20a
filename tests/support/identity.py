"""Finding out who the server saw, with kubectl as the oracle."""

import base64
import re


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def witnessed(done):
    """The user, groups, uid and extra that the `witness` policy warned of."""
    assert done.code == 0, done.text
    return re.search(r"saw <(.*?)>", done.err)[1].split(" ")


def prepare(kube):
    kube.allow("alice", ["get", "list", "patch"])
    kube.allow("bob", ["get", "list", "patch"])
    return kube.configmap("c")


def same_user_as_kubectl(kube, flags="", **options):
    """Labels one object both ways, and returns the identity that the server saw both times."""
    path = prepare(kube)
    words = f"configmap c --overwrite -n {kube.namespace} {flags}"
    theirs = witnessed(kube.kubectl(f"label {words} witness=kubectl", **options))
    ours = kube.run(f"{words} witness=ours", **options)
    assert (witnessed(ours), kube.labels(path)) == (theirs, {"witness": "ours"})
    lines = [line for line in ours.err.splitlines() if "could not be checked" not in line]
    assert len(lines) == 3, "only the witness, its object and the summary are expected"
    return theirs
