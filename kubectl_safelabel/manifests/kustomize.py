"""Telling a kustomize patch, which is only part of an object, from a manifest."""

import os
from typing import Any

from kubectl_safelabel.core.objects import dig
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.manifests.reading import documents
from kubectl_safelabel.manifests.sources import file_source

_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Patches:
    """The files that a kustomization in their folder, or in one above it, lists as patches."""

    def __init__(self) -> None:
        self._searched: set[str] = set()
        self._patches: set[str] = set()

    def __contains__(self, file: str) -> bool:
        path = os.path.abspath(file)
        folder = os.path.dirname(path)
        while folder not in self._searched:
            self._searched.add(folder)
            for name in _NAMES:
                listed = _patches_in(os.path.join(folder, name))
                self._patches.update(os.path.normpath(os.path.join(folder, patch)) for patch in listed)
            folder = os.path.dirname(folder)
        return path in self._patches


def _patches_in(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    try:
        data = [document.data for document in documents(file_source(path).read(), path)]
    except Fault:  # It gets its own finding, if it is among the files being checked.
        return []
    lists = (dig(item, field) for item in data for field in ("patches", "patchesStrategicMerge"))
    entries: list[Any] = [entry for entries in lists if isinstance(entries, list) for entry in entries]
    return [name for entry in entries if isinstance(name := dig(entry, "path") or entry, str)]
