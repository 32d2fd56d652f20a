"""`--uses` finds the readers of a key that are not selectors, on a cluster."""

SCRIPT = "kubectl get pods -l team=pay"


def test_a_script_and_an_annotation_are_found_and_a_secret_is_not_searched(kube):
    kube.configmap("tools", data={"clean.sh": SCRIPT, "readme": "Ask the team."})
    annotations = {"annotations": {"example.com/sync-to": "team=pay"}}
    kube.create("v1", "Secret", "token", metadata=annotations, stringData={"clean.sh": SCRIPT})
    mentions = kube.report(f"--uses team -n {kube.namespace}").report["mentions"]
    assert [(own["object"]["name"], own["field"], own["file"]) for own in mentions] == [
        ("tools", "data.clean.sh", None),
        ("token", "metadata.annotations.example.com/sync-to", None),
    ]


def test_a_user_who_may_not_list_config_maps_is_not_told_that_nothing_reads_the_key(kube):
    kube.configmap("tools", data={"clean.sh": SCRIPT})
    kube.allow("reader", ["list"], ["services"])
    hidden = kube.run("--uses team --as reader -v 1").text
    assert "ConfigMap" in hidden
    assert "No use was found in what could be checked" in hidden
    kube.allow("reader", ["list"])
    assert "configmap/tools" in kube.run("--uses team --as reader").text


def test_a_migration_leaves_the_old_key_until_the_mention_is_gone(kube):
    key = f"{kube.namespace}.io/team"
    path = kube.configmap("tools", {key: "pay"}, data={"clean.sh": f"kubectl get cm -l {key}"})
    assert kube.run(f"--migrate {key}=owner --yes").code == 4
    assert kube.labels(path) == {key: "pay", "owner": "pay"}
    kube.patch(path, {"data": {"clean.sh": "kubectl get cm -l owner"}})
    assert kube.run(f"--migrate {key}=owner --yes").code == 0
    assert kube.labels(path) == {"owner": "pay"}
