"""Objects written in short, and what the impact rules make of an edit among them."""

import threading

import yaml

from kubectl_safelabel.core.kinds.known_kinds import KINDS
from kubectl_safelabel.core.labels.edits import parse_edit
from kubectl_safelabel.core.objects import OWN_LABELS, Ref
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.judge import judge
from kubectl_safelabel.workflows.edit_impact import object_diff

READY = "status: {conditions: [{type: Ready, status: 'True'}]}"


def thing(type_, rest="", name="x", namespace="n", labels=None, owner=None):
    """`rest` is the other fields, as YAML in flow style."""
    kind, _, group = type_.partition(".")
    namespaced = KINDS[type_].namespaced if type_ in KINDS else namespace
    metadata = {
        "name": name,
        "namespace": namespace if namespaced else None,
        "uid": f"{kind}/{name}",
        "labels": labels,
    }
    if owner:
        metadata["ownerReferences"] = [
            {"kind": owner.split("/")[0], "name": owner.split("/")[1], "uid": owner, "controller": True}
        ]
    return {
        "apiVersion": f"{group}/v1".lstrip("/"),
        "kind": kind,
        "metadata": metadata,
        **yaml.safe_load(f"{{{rest}}}"),
    }


def findings(target, words, *others, field=OWN_LABELS):
    world = ObjectCache()
    world.fill_with([target, *others])
    subject = TargetObject(Ref.of(target), target).with_edits(list(map(parse_edit, words.split())), [field])
    return [
        effect.finding("n")
        for effect in judge(
            Comparison([object_diff(ObjectChange(subject, EditRules(overwrite=True)))]),
            world,
            print,
            Options(),
            threading.Event(),
        )
    ]
