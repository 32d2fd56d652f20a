"""The kustomizations that are built by themselves."""

import os
from typing import NamedTuple

from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.manifests.kustomize.inputs import InputFinder, Inputs
from kubectl_safelabel.manifests.kustomize.kustomizations import Kustomization, Kustomizations


class Overlay(NamedTuple):
    """A kustomization that is built by itself."""

    kustomization: Kustomization
    inputs: Inputs
    name: str


def overlay_of(targets: Targets) -> Overlay | None:
    """Return the overlay of `-k`. What is none on this disk, such as a URL, is left to kubectl to build."""
    kustomizations = Kustomizations()
    found = kustomizations.in_folder(os.path.abspath(targets.kustomize)) if targets.kustomize else None
    if not found or found.is_component:
        return None
    return Overlay(found, InputFinder(kustomizations).inputs(found), found.name)
