"""Generated kustomize repositories, and a comparison of builds that uses none of the plugin's code."""

import json

import yaml


def built(shell, folder):
    done = shell.kubectl(["kustomize", folder])
    assert done.code == 0, done.err
    return list(yaml.safe_load_all(done.out))


def with_key_renamed(value, old, new, name=""):
    if isinstance(value, dict):
        holds_labels = name in ("labels", "matchLabels", "selector", "nodeSelector")
        return {
            new if holds_labels and key == old else key: with_key_renamed(member, old, new, key)
            for key, member in value.items()
        }
    if isinstance(value, list):
        return [with_key_renamed(item, old, new, name) for item in value]
    return new if name in ("key", "topologyKey") and value == old else value


def app(name, team="pay"):
    """A Deployment and its Service, as text."""
    own, pods = {"app": name, "team": team}, {"app": name, "team": team}
    template = {"metadata": {"labels": pods}, "spec": {"containers": [{"name": "c", "image": "i"}]}}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    objects = [
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name, "labels": own},
            "spec": spec,
        },
        {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": name, "labels": own},
            "spec": {"selector": pods},
        },
    ]
    return yaml.safe_dump_all(json.loads(json.dumps(objects)))


def operations(*steps, **target):
    return {"target": {"kind": "Deployment", **target}, "patch": yaml.safe_dump(list(steps))}


def merge_patch(**labels):
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": labels}}


SCALE = {"op": "replace", "path": "/spec/replicas", "value": 10}
TRANSFORMER = {
    "apiVersion": "builtin",
    "kind": "LabelTransformer",
    "metadata": {"name": "t"},
    "labels": {"team": "ops"},
    "fieldSpecs": [{"path": "metadata/labels", "create": True}],
}
COPY_TO_ANNOTATION = {
    "source": {"kind": "Deployment", "name": "web", "fieldPath": "metadata.labels.team"},
    "targets": [
        {
            "select": {"labelSelector": "team"},
            "fieldPaths": ["metadata.annotations.owner"],
            "options": {"create": True},
        }
    ],
}
# The ways in which an overlay uses the key `team`: fields of its kustomization, and further files.
USES = {
    "label-selector": ({"patches": [operations(SCALE, labelSelector="app,team=pay")]}, {}),
    "set-selector": ({"patches": [operations(SCALE, labelSelector="team in (pay, ops),app!=team")]}, {}),
    "inline-patch": ({"patches": [{"patch": yaml.safe_dump(merge_patch(team="ops"))}]}, {}),
    "null-in-inline-patch": ({"patches": [{"patch": yaml.safe_dump(merge_patch(team=None))}]}, {}),
    "null-in-patch-file": ({"patches": [{"path": "null.yaml"}]}, {"null.yaml": merge_patch(team=None)}),
    "pointer": (
        {"patches": [operations({"op": "replace", "path": "/metadata/labels/team", "value": "x"})]},
        {},
    ),
    "map-as-value": (
        {"patches": [operations({"op": "add", "path": "/metadata/labels", "value": {"team": "x"}})]},
        {},
    ),
    "json-patch-file": (
        {"patches": [{"path": "json.yaml", "target": {"kind": "Service"}}]},
        {"json.yaml": [{"op": "add", "path": "/metadata/labels/team", "value": "y2"}]},
    ),
    "transformer": ({"transformers": ["labels.yaml"]}, {"labels.yaml": TRANSFORMER}),
    "inline-transformer": (
        {"transformers": [yaml.safe_dump(TRANSFORMER | {"metadata": {"name": "inline"}})]},
        {},
    ),
    "pairs": ({"labels": [{"pairs": {"team": "ops"}}]}, {}),
    "generator-options": (
        {"configMapGenerator": [{"name": "a"}], "generatorOptions": {"labels": {"team": "x"}}},
        {},
    ),
    "generator": ({"configMapGenerator": [{"name": "b", "options": {"labels": {"team": "z"}}}]}, {}),
    "replacement": ({"replacements": [COPY_TO_ANNOTATION]}, {}),
}
# A use that the plugin does not edit: an annotation gets the whole map of labels.
UNKNOWN_USE = (
    {
        "patches": [
            operations(
                {"op": "copy", "from": "/spec/template/metadata/labels", "path": "/metadata/annotations"}
            )
        ]
    },
    {},
)


def write_base(shell):
    shell.write("base/web.yaml", app("web"))
    shell.write("base/db.yaml", app("db", "data"))
    shell.write("base/kustomization.yaml", "resources: [web.yaml, db.yaml]\n")


def write_overlay(shell, folder, *uses, base="../base", style="|"):
    settings = {"resources": [base]}
    for fields, files in uses:
        for name, value in fields.items():
            settings[name] = settings.get(name, []) + value if isinstance(value, list) else value
        for name, content in files.items():
            shell.write(f"{folder}/{name}", yaml.safe_dump(content))

    class Dumper(yaml.SafeDumper):
        def represent_str(self, text):
            return self.represent_scalar("tag:yaml.org,2002:str", text, style if "\n" in text else None)

    Dumper.add_representer(str, Dumper.represent_str)
    return shell.write(
        f"{folder}/kustomization.yaml", "# an overlay\n" + yaml.dump(settings, Dumper=Dumper, width=500)
    )
