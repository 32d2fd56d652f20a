"""The kustomizations in the folders of some files, and in the folders above: what they build and patch."""

import contextlib
import os
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import Json, dig, list_at
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.sources import file_source, folders_above

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Kustomization(NamedTuple):
    """A parsed kustomization file. All paths are absolute."""

    file: str
    data: Json
    fault: ReportedError | None = None  # Why the file cannot be parsed, in which case `data` is empty.

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file)

    @property
    def name(self) -> str:
        """Return the folder's path from the current directory, for a message."""
        return os.path.relpath(self.folder)

    @property
    def is_component(self) -> bool:
        """Return True if it cannot be built by itself, but only as a part of another."""
        return self.data.get("kind") == "Component"

    def paths(self, *fields: str) -> list[str]:
        """Return the files and folders that the entries of these fields name."""
        names = (dig(entry, "path") or entry for field in fields for entry in list_at(self.data, field))
        return [os.path.normpath(os.path.join(self.folder, name)) for name in names if isinstance(name, str)]


class Kustomizations:
    """The kustomizations that have been found so far. Each folder is searched once."""

    def __init__(self) -> None:
        self._by_folder: dict[str, Kustomization | None] = {}
        self._including: dict[str, list[Kustomization]] = {}  # By each resource's file or folder.
        self._searched: set[str] = set()  # The folders above which all has been searched too.
        self._patches: set[str] = set()

    def search_above(self, file: str) -> None:
        """Read the kustomizations in the file's folder and in each folder above it."""
        for folder in folders_above(file):
            if folder in self._searched:
                return
            self._searched.add(folder)
            self.in_folder(folder)

    def search_below(self, root: str) -> None:
        """Read the kustomizations in a folder and in its subfolders, apart from hidden ones."""
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(
                name for name in subfolders if not name.startswith(".") and name != "node_modules"
            )
            if not set(names).isdisjoint(FILE_NAMES):
                self.in_folder(folder)

    @property
    def found(self) -> list[Kustomization]:
        """Return the kustomizations that have been read so far."""
        return list(filter(None, self._by_folder.values()))

    def highest_above(self, file: str) -> Kustomization | None:
        """Return the kustomization furthest above the file. With none, no build may read the file."""
        return next(filter(None, map(self.in_folder, reversed(list(folders_above(file))))), None)

    def is_included(self, path: str) -> bool:
        """Return True if a kustomization lists this file or folder as a resource or a component."""
        return path in self._including

    def is_patch(self, file: str) -> bool:
        """Return True if a kustomization lists the file as a patch, which holds only parts of objects."""
        return file in self._patches

    def sets_namespace(self, path: str, seen: tuple[str, ...] = ()) -> bool:
        """Return True if a kustomization with a `namespace` builds the file or folder, at any depth.

        A Component that nothing here uses counts too, because its users are elsewhere.
        """
        paths = (path, *folders_above(path)) if self._including and path not in seen else ()
        return any(
            parent.data.get("namespace")
            or (parent.is_component and not self.is_included(parent.folder))
            or self.sets_namespace(parent.folder, (*seen, path))
            for included in paths
            for parent in self._including.get(included, ())
        )

    def in_folder(self, folder: str) -> Kustomization | None:
        """Return the folder's kustomization, if it has one. The first call reads and indexes it."""
        if folder not in self._by_folder:
            files = filter(os.path.isfile, (os.path.join(folder, name) for name in FILE_NAMES))
            kustomization = next(map(_read_kustomization, files), None)
            self._by_folder[folder] = kustomization
            if kustomization:
                self._patches.update(
                    kustomization.paths("patches", "patchesStrategicMerge", "patchesJson6902")
                )
                for path in kustomization.paths("resources", "bases", "components"):
                    self._including.setdefault(path, []).append(kustomization)
        return self._by_folder[folder]


def _read_kustomization(file: str) -> Kustomization:
    source = file_source(file)._replace(name=os.path.relpath(file))
    try:
        parsed = [document.data for document in documents(source.read(), source.name)]
    except ReportedError as error:
        return Kustomization(file, {}, error)
    return Kustomization(file, next((data for data in parsed if isinstance(data, dict)), {}))


def read_quietly(path: str) -> list[Any]:
    """Return a file's documents, or none if it is faulty, which is reported where the file is loaded."""
    with contextlib.suppress(ReportedError):
        return parse_quietly(file_source(path).read()) if os.path.isfile(path) else []
    return []


def parse_quietly(text: str) -> list[Any]:
    """Return the documents in the text, or none if it does not parse."""
    with contextlib.suppress(ReportedError):
        return [document.data for document in documents(text, "")]
    return []
