"""The model of a folder of manifests: its objects, and where each is written.

Files are parsed a few documents at a time, and a mode keeps only the objects that it needs.
"""

import functools
import os
from collections.abc import Iterable

from kubectl_safelabel.core.document import Manifest
from kubectl_safelabel.core.kinds.propagation import LABEL_PARTS, label_fields
from kubectl_safelabel.core.kinds.recognition import plain_ref
from kubectl_safelabel.core.objects import (
    Json,
    NotText,
    Ref,
    labels_at,
    new_file_uid,
    path_of,
    replaced,
)
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Place
from kubectl_safelabel.core.selection.key_fields import path_of_key
from kubectl_safelabel.core.selection.pods import source_uid
from kubectl_safelabel.manifests.kustomize.kustomizations import Kustomizations
from kubectl_safelabel.manifests.manifest_file import ManifestFile


class ManifestFolder:
    """All the files of a run, and the objects from them that the rules are to see."""

    def __init__(self, files: Iterable[ManifestFile]) -> None:
        self._files = files
        self.kustomizations = Kustomizations()
        self._origins: dict[str | None, tuple[ManifestFile, Manifest]] = {}  # By uid.
        self.objects: list[Json] = []

    def files(self) -> list[ManifestFile]:
        """Return the files, once the kustomizations in their folders and above have been read."""
        files = list(self._files)
        for file in files:
            self.kustomizations.search_above(file.path)
        return files

    def add_object(self, file: ManifestFile, manifest: Manifest) -> Json:
        """Add the object to `objects` and return it, with a uid and with text for every label's value."""
        ref, metadata = plain_ref(manifest.body), labels_at(manifest.body, "metadata")
        uid = new_file_uid()
        namespace = {"namespace": ref.namespace} if "namespace" in metadata else {}
        body: Json = manifest.body | {"metadata": metadata | {"name": ref.name, "uid": uid} | namespace}
        for field in label_fields(ref.type, LABEL_PARTS):
            labels = labels_at(body, field)
            if not all(type(value) is str for value in labels.values()):
                body = replaced(body, field, _as_text(manifest, field, labels))
        self._origins[uid] = file, manifest
        self.objects.append(body)
        return body

    def origin(self, ref: Ref) -> tuple[ManifestFile, Manifest]:
        """Return the file and the manifest that one of `objects` came from."""
        return self._origins[ref.uid]

    def file_of(self, body: Json) -> str:
        """Return the name of the file that one of `objects` came from."""
        return self._origins[body["metadata"]["uid"]][0].key

    def place_of(self, entry: Entry) -> Place:
        """Return the file and line of an object's field or key, or of its parent if it is absent."""
        if not (origin := self._origins.get(source_uid(entry.object))):
            return NOWHERE
        manifest = origin[1]
        return manifest.token(path_of_key(manifest.body, entry.field or "", entry.key), of_key=True).place

    def as_written(self, ref: Ref) -> Ref:
        return ref

    @property
    def folders(self) -> dict[str | None, str]:
        """Return the folder of each of `objects`, by its uid."""
        folder_of = functools.cache(os.path.dirname)
        return {uid: folder_of(file.path) for uid, (file, _) in self._origins.items()}


def _as_text(manifest: Manifest, field: str, labels: Json) -> Json:
    """Return the labels without those that have no value, and with any other non-string as it is written."""
    return {
        key: value if type(value) is str else NotText(manifest.token((*path_of(field), key)).text)
        for key, value in labels.items()
        if value is not None
    }
