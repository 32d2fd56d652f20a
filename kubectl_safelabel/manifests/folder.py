"""The model of a folder of manifests: its objects, where each is written, and what kustomize adds to them.

Files are parsed a document at a time, and a mode keeps only the objects that it needs.
"""

import functools
import os
from collections.abc import Iterable

from kubectl_safelabel.core.document import Manifest
from kubectl_safelabel.core.kinds.propagation import LABEL_PARTS, TEMPLATE_FIELDS, label_fields
from kubectl_safelabel.core.kinds.recognition import plain_ref
from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Json,
    NotText,
    Ref,
    labels_at,
    new_file_uid,
    path_of,
    replaced,
)
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Place
from kubectl_safelabel.core.selection.deployed_labels import DeployedLabels, Layer, own_layer
from kubectl_safelabel.core.selection.key_fields import path_of_key
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import source_uid, with_template_pods
from kubectl_safelabel.manifests.kustomize.kustomizations import AddedLabels, Kustomizations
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

    def fill(self, cache: ObjectCache) -> None:
        """Fill the cache with the files' objects, and the labels that kustomize and controllers will add."""
        self._describe(cache)
        cache.fill_with(self.objects)

    def fill_with_pods(self, cache: ObjectCache) -> None:
        """Fill the cache like `fill`, and also with pods that represent the pod templates, for impact."""
        self._describe(cache)
        cache.fill_with(with_template_pods(self.objects, cache.deployed_labels))

    def _describe(self, cache: ObjectCache) -> None:
        folder_of = functools.cache(os.path.dirname)
        cache.folders = {uid: folder_of(file.path) for uid, (file, _) in self._origins.items()}
        cache.deployed_labels = self._deployed_labels()

    def _deployed_labels(self) -> DeployedLabels:
        """Return the labels that kustomize and controllers will add to `objects`."""
        deployed = DeployedLabels()
        for body, (file, _) in zip(self.objects, self._origins.values(), strict=True):
            for build in filter(None, self.kustomizations.builds(file.path)):
                self._add_build(deployed, body, [added for added in build if added.applies_to(body)])
        for added in (added for own in self.kustomizations.added_labels.values() for added in own):
            if added.is_patch:
                deployed.patched_labels.update(added.own, added.pods)
            else:
                deployed.added_keys.update(key for key, _ in added.own)
        deployed.add_controller_labels(self.objects)
        return deployed

    def _add_build(self, deployed: DeployedLabels, body: Json, build: list[AddedLabels]) -> None:
        """Record the labels that one kustomize build adds to the object and its pod template."""
        ref = Ref.of(body)
        for field in filter(None, (OWN_LABELS, TEMPLATE_FIELDS.get(ref.type))):
            below, above = list[Layer](), list[Layer]()
            for added in build:
                if pairs := added.own if field == OWN_LABELS else added.pods:
                    # A kustomization's own labels may overwrite selectors too, so they only fill gaps here.
                    (above if added.is_patch else below).append(
                        Layer(pairs, self._patch_uid(added, ref), added.file)
                    )
            if below or above:
                deployed.add(body, field, (*below, own_layer(body, field), *above))

    def _patch_uid(self, added: AddedLabels, ref: Ref) -> str | None:
        """Return the uid of the patch that puts these labels on this object, if the run has read it."""
        patches, named = self._patches.get(added.file, []), (ref.kind, ref.name)
        return next((own.uid for own in patches if len(patches) == 1 or (own.kind, own.name) == named), None)

    @functools.cached_property
    def _patches(self) -> dict[str | None, list[Ref]]:
        """Return those of `objects` that are kustomize patches, by the path of their file."""
        patches: dict[str | None, list[Ref]] = {}
        for body, (file, _) in zip(self.objects, self._origins.values(), strict=True):
            if self.kustomizations.is_patch(file.path):
                patches.setdefault(file.path, []).append(Ref.of(body))
        return patches


def _as_text(manifest: Manifest, field: str, labels: Json) -> Json:
    """Return the labels without those that have no value, and with any other non-string as it is written."""
    return {
        key: value if type(value) is str else NotText(manifest.token((*path_of(field), key)).text)
        for key, value in labels.items()
        if value is not None
    }
