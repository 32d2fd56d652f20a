"""The kustomizations that are built by themselves."""

import os
from collections.abc import Set
from typing import NamedTuple

from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.manifests.kustomize.inputs import InputFinder, Inputs
from kubectl_safelabel.manifests.kustomize.kustomizations import Kustomization, Kustomizations

# A kustomization with only these fields leaves the labels and selectors of its resources as they are written.
_PLAIN_FIELDS = {
    *("apiVersion", "kind", "metadata", "resources", "bases", "namespace", "namePrefix", "nameSuffix"),
    *("images", "replicas", "commonAnnotations", "configMapGenerator", "secretGenerator", "generatorOptions"),
}


class Overlay(NamedTuple):
    """A kustomization that is built by itself."""

    kustomization: Kustomization
    inputs: Inputs
    name: str


def may_relabel(kustomization: Kustomization) -> bool:
    """Return True if the kustomization itself may change labels or selectors."""
    return not kustomization.data.keys() <= _PLAIN_FIELDS


def relabeling_overlays(kustomizations: Kustomizations, files: Set[str]) -> list[Overlay]:
    """Return the topmost kustomizations that build one of these files, and may change its labels."""
    finder, overlays = InputFinder(kustomizations), []
    for top in kustomizations.found:
        if top.is_component or kustomizations.is_included(top.folder):
            continue
        inputs = finder.inputs(top)
        parts = (kustomizations.in_folder(os.path.dirname(file)) for file in inputs.configs)
        is_plain = all(part and not may_relabel(part) for part in parts)
        if not (is_plain or files.isdisjoint(inputs.resources)):
            overlays.append(Overlay(top, inputs, top.name))
    return overlays


def overlay_of(targets: Targets) -> Overlay | None:
    """Return the overlay of `-k`. What is none on this disk, such as a URL, is left to kubectl to build."""
    kustomizations = Kustomizations()
    found = kustomizations.in_folder(os.path.abspath(targets.kustomize)) if targets.kustomize else None
    if not found or found.is_component:
        return None
    return Overlay(found, InputFinder(kustomizations).inputs(found), found.name)
