"""What every way of installing the plugin must be able to do."""

from tests.support.workloads import service

MANIFEST = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c # kept\n"


def check_each_job(kube):
    node, file = kube.node("x"), kube.write("in/c.yaml", MANIFEST)
    service(kube, "web", {"foo": "bar"})
    done = kube.run("node/x foo=bar", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.out.splitlines()[1].split() == ["node/x", "foo", "added", "<none>", "bar"]
    assert (done.code, kube.labels(node)) == (0, {"foo": "bar"})
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert loaded & {"kubernetes.client.rest", "kubernetes.config", "pydantic"} == {"kubernetes.client.rest"}
    assert "service/web" in kube.run(f"--uses foo -n {kube.namespace}").out
    assert kube.run("--in-place -f in foo=bar").code == 0
    assert file.read_text() == f"{MANIFEST}  labels:\n    foo: bar\n"
    return node
