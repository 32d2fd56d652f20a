"""The kustomizations in the folders of some files, and in the folders above: what they build and patch."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, dig, labels_at, list_at
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.selection.selectors import parse_selector
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.sources import file_source, folders_above

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

Pairs = tuple[tuple[str, str | None], ...]  # A value of None removes the label.

_TARGET_FIELDS = ("kind", "name", "labelSelector")
_LABEL_POINTER = re.compile(r"(/spec/(?:jobTemplate/spec/)?template)?/metadata/labels(?:/([^/]+))?")


class AddedLabels(NamedTuple):
    """The labels that a patch, or a kustomization itself, puts on the objects that it builds."""

    own: Pairs
    pods: Pairs
    is_patch: bool = True
    file: str | None = None  # The patch's file, or the kustomization's if the labels are written there.
    kind: str = ""  # This and `name` are regular expressions for the objects. Empty ones match all.
    name: str = ""
    selector: str = ""

    def applies_to(self, body: Json) -> bool:
        """Return True if the object is one that gets these labels."""
        ref = Ref.of(body)
        try:
            names = ((self.kind, ref.kind), (self.name, ref.name))
            return all(not pattern or re.fullmatch(pattern, text) for pattern, text in names) and (
                not self.selector or parse_selector(self.selector).matches(labels_at(body))
            )
        except (re.error, ReportedError):  # kustomize would refuse this target.
            return False


Overlays = tuple[AddedLabels, ...]  # The labels that an overlay and its bases add, in the order applied.


class Kustomization(NamedTuple):
    """A parsed kustomization file. All paths are absolute."""

    file: str
    data: Json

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
        self.added_labels: dict[str, list[AddedLabels]] = {}  # By folder.
        self._by_folder: dict[str, Kustomization | None] = {}
        self._including: dict[str, list[Kustomization]] = {}  # By each resource's file or folder.
        self._searched: set[str] = set()  # The folders above which all has been searched too.
        self._patches: set[str] = set()
        self._builds: dict[str, list[Overlays]] = {}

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
            for own in paths
            for parent in self._including.get(own, ())
        )

    def builds(self, path: str) -> list[Overlays]:
        """Return the labels added to a file or folder, for each chain of overlays that includes it.

        A chain ends at an overlay that nothing includes. Call `search_above` for all files first.
        """
        if path not in self._builds:
            self._builds[path] = [()]  # A kustomization that includes itself ends here.
            ways = (
                (*self._added_by(parent), *above)
                for parent in self._including.get(path, ())
                for above in self.builds(parent.folder)
            )
            self._builds[path] = list(dict.fromkeys(ways)) or [()]
        return self._builds[path]

    def _added_by(self, kustomization: Kustomization) -> list[AddedLabels]:
        """Return the labels that the kustomization's components add, followed by its own."""
        folders = [*kustomization.paths("components"), kustomization.folder]
        return [added for folder in folders if self.in_folder(folder) for added in self.added_labels[folder]]

    def in_folder(self, folder: str) -> Kustomization | None:
        """Return the folder's kustomization, if it has one. The first call reads and indexes it."""
        if folder not in self._by_folder:
            files = (os.path.join(folder, name) for name in FILE_NAMES)
            found = (Kustomization(file, data) for file in files for data in read_quietly(file))
            kustomization = next((own for own in found if isinstance(own.data, dict)), None)
            self._by_folder[folder] = kustomization
            if kustomization:
                self._patches.update(
                    kustomization.paths("patches", "patchesStrategicMerge", "patchesJson6902")
                )
                for path in kustomization.paths("resources", "bases", "components"):
                    self._including.setdefault(path, []).append(kustomization)
                added = (*_patched_labels(kustomization), *_common_labels(kustomization.data))
                self.added_labels[folder] = [
                    labels._replace(file=labels.file or kustomization.file)
                    for labels in added
                    if labels.own or labels.pods
                ]
        return self._by_folder[folder]


def _common_labels(data: Json) -> Iterator[AddedLabels]:
    """Yield the labels that a kustomization's `commonLabels` and `labels` fields add."""
    common = {"pairs": data.get("commonLabels"), "includeSelectors": True}
    for entry in (common, *list_at(data, "labels")):
        pairs = _pairs(labels_at(entry, "pairs"))
        reaches_pods = dig(entry, "includeSelectors") or dig(entry, "includeTemplates")
        yield AddedLabels(pairs, pairs if reaches_pods else (), is_patch=False)


def _patched_labels(kustomization: Kustomization) -> Iterator[AddedLabels]:
    """Yield the labels that each of the kustomization's patches sets or removes."""
    for field in ("patchesStrategicMerge", "patches", "patchesJson6902"):
        for entry in list_at(kustomization.data, field):
            text, path = dig(entry, "patch"), dig(entry, "path")
            if isinstance(entry, str):  # patchesStrategicMerge takes a file's name or the patch itself.
                text, path = (entry, None) if "\n" in entry else (None, entry)
            file = os.path.normpath(os.path.join(kustomization.folder, str(path))) if path else None
            for patch in read_quietly(file) if file else parse_quietly(str(text or "")):
                added = _of_operations(patch) if isinstance(patch, list) else _of_merge_patch(patch)
                if target := labels_at(entry, "target"):
                    kind, name, selector = (str(target.get(key) or "") for key in _TARGET_FIELDS)
                    added = added._replace(kind=kind, name=name, selector=selector)
                yield added._replace(file=file)


def _of_merge_patch(patch: Any) -> AddedLabels:
    """Return the labels that a strategic merge patch sets or removes."""
    pods = next(filter(None, (labels_at(patch, field) for field in TEMPLATE_FIELDS.values())), {})
    kind, name = (re.escape(str(dig(patch, field))) for field in ("kind", "metadata.name"))
    return AddedLabels(_pairs(labels_at(patch, OWN_LABELS)), _pairs(pods), kind=kind, name=name)


def _of_operations(operations: list[Any]) -> AddedLabels:
    """Return the labels that a JSON patch sets or removes."""
    own: Json = {}
    pods: Json = {}
    for operation in operations:
        found = _LABEL_POINTER.fullmatch(str(dig(operation, "path")))
        if found and dig(operation, "op") in ("add", "replace", "remove"):
            key = found[2] and found[2].replace("~1", "/").replace("~0", "~")
            labels = {key: dig(operation, "value")} if key else labels_at(operation, "value")
            (pods if found[1] else own).update(labels)
    return AddedLabels(_pairs(own), _pairs(pods))


def _pairs(labels: Json) -> Pairs:
    return tuple((key, None if value is None else str(value)) for key, value in labels.items())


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
