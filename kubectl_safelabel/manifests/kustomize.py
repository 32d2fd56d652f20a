"""What the kustomizations in a file's folder, or in one above it, say about that file."""

import os
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.kinds.recognition import added_by_kustomization
from kubectl_safelabel.core.objects import dig, list_at
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.sources import file_source

_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Kustomizations:
    def __init__(self) -> None:
        self.added_keys: set[str] = set()  # Of the labels that any of them adds.
        self._searched: set[str] = set()
        self._patches: set[str] = set()
        self._moved: set[str] = set()

    def is_patch(self, file: str) -> bool:
        """A patch is only part of an object."""
        return self._lineage(file)[0] in self._patches

    def sets_namespace(self, file: str) -> bool:
        return not self._moved.isdisjoint(self._lineage(file))

    def _lineage(self, file: str) -> list[str]:
        """The file and the folders above it, each of which has by then been searched."""
        paths = [os.path.abspath(file)]
        while (folder := os.path.dirname(paths[-1])) != paths[-1]:
            paths.append(folder)
            if folder not in self._searched:
                self._searched.add(folder)
                for data in (data for name in _NAMES for data in _read(os.path.join(folder, name))):
                    self._note(folder, data)
        return paths

    def _note(self, folder: str, data: Any) -> None:
        def paths(*fields: str) -> Iterator[str]:
            names = (dig(entry, "path") or entry for field in fields for entry in list_at(data, field))
            return (os.path.normpath(os.path.join(folder, name)) for name in names if isinstance(name, str))

        self.added_keys.update(added_by_kustomization(data))
        self._patches.update(paths("patches", "patchesStrategicMerge"))
        self._moved.update(paths("resources", "bases") if dig(data, "namespace") else ())


def _read(path: str) -> list[Any]:
    if not os.path.isfile(path):
        return []
    try:
        return [document.data for document in documents(file_source(path).read(), path)]
    except ReportedError:  # It gets its own finding, if it is among the files being checked.
        return []
