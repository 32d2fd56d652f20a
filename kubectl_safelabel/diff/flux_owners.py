"""Finding the Flux Kustomization in a repository that applies a part."""

import functools
import os

from kubectl_safelabel.checks.check_findings import has_placeholder
from kubectl_safelabel.core.objects import Json, dig, type_in
from kubectl_safelabel.diff.deployers import FLUX_KUSTOMIZATION
from kubectl_safelabel.diff.groups import WordIndex
from kubectl_safelabel.diff.parts import Part, objects_in, paths_in
from kubectl_safelabel.diff.trees import ManifestTree
from kubectl_safelabel.manifests.kustomize.build import text_of

_GROUP = "kustomize.toolkit.fluxcd.io"
_SETTINGS = ("force", "commonMetadata", "targetNamespace")


class FluxOwners:
    """The Flux Kustomizations of a tree. Only the files that mention a wanted folder are parsed."""

    def __init__(self, tree: ManifestTree, words: WordIndex) -> None:
        self._tree, self._words = tree, words
        self._settings = functools.cache(self._settings_for)
        self._parsed = functools.cache(_kustomizations_in)
        self._text = functools.cache(text_of)

    def of(self, part: Part) -> Json | None:
        """Return an object with the settings under which Flux applies a part, if they are known."""
        return self._settings(os.path.normpath(part.key)) if self._has_flux and not part.is_alone else None

    @functools.cached_property
    def _has_flux(self) -> bool:
        return self._words.any_file_has(_GROUP)

    def _settings_for(self, folder: str) -> Json | None:
        """Return the settings on which the Kustomizations of the folder, or the nearest above it, agree."""
        name = os.path.basename(folder)
        files = {
            file for part in self._words.parts_with(_GROUP, folder.strip(".")) for file in paths_in(part.new)
        }
        texts = (text for text in map(self._text, files) if _GROUP in text and name in text)
        specs = [
            body["spec"]
            for text in texts
            for body in self._parsed(text)
            if os.path.normpath(str(dig(body, "spec.path") or "").lstrip("/")) == folder
        ]
        if specs:
            agreed = (
                field for field in _SETTINGS if all(spec.get(field) == specs[0].get(field) for spec in specs)
            )
            settings = {field: specs[0].get(field) for field in agreed}
            if has_placeholder(str(settings.get("targetNamespace"))):
                del settings["targetNamespace"]
            return {"spec": settings}
        # Flux applies all that is below a folder, unless a kustomization there lists what to apply.
        parent = os.path.dirname(folder) or os.curdir
        return None if parent == folder or parent in self._tree.kustomizations else self._settings(parent)


def _kustomizations_in(text: str) -> list[Json]:
    bodies = (body for body in objects_in(text) if type_in(body) == FLUX_KUSTOMIZATION)
    return [body for body in bodies if isinstance(body.get("spec"), dict)]
