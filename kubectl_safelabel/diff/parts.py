"""Dividing manifests into the parts that are deployed together: each overlay, and the other files."""

import filecmp
import functools
import os
from collections.abc import Callable, Iterator, Sequence

from kubectl_safelabel.manifests.kustomize.inputs import InputFinder
from kubectl_safelabel.manifests.kustomize.kustomizations import FILE_NAMES, Kustomizations
from kubectl_safelabel.manifests.kustomize.overlays import Overlay
from kubectl_safelabel.manifests.manifest_file import ManifestFile

Part = Overlay | list[ManifestFile]


class ManifestTree:
    """One version of the manifests that `-f` or `-k` names.

    A file in another version is the same file if it has the same path from that version's `root`.
    """

    def __init__(
        self,
        files: Sequence[ManifestFile],
        root: str,
        folder: str | None = None,
        named: Callable[[str], str] = os.path.relpath,
    ) -> None:
        """Take the files under `-f`, or the `folder` of `-k`. `named` returns a path as messages show it."""
        self._root, self._named, self._kustomizations = root, named, Kustomizations()
        self._finder = InputFinder(self._kustomizations)
        self.files = files
        for file in files:
            file.key = self.key(file.path) if file.path else file.name
        configs = (file.path for file in files if os.path.basename(file.path) in FILE_NAMES)
        folders = [folder] if folder else [os.path.dirname(file) for file in configs]
        self._all = {self.key(own): overlay for own in folders if (overlay := self._overlay(own))}

    def key(self, path: str) -> str:
        """Return the name by which a file or a folder is known in every version."""
        return (
            path[len(self._root) + 1 :]
            if path.startswith(self._root + os.sep)
            else os.path.relpath(path, self._root)
        )

    @functools.cached_property
    def overlays(self) -> dict[str, Overlay]:
        """Return the kustomizations that no other includes, by their keys."""
        included = {file for overlay in self._all.values() for file in overlay.inputs.configs[1:]}
        return {
            key: overlay
            for key, overlay in self._all.items()
            if overlay.kustomization.file not in included and not overlay.kustomization.is_component
        }

    def loose_files(self) -> dict[str, ManifestFile]:
        """Return the files that no kustomization reads, by their keys."""
        read = {file for overlay in self._all.values() for file in overlay.inputs.files}
        return {file.key: file for file in self.files if file.path not in read}

    def parts_with(self, base: "ManifestTree") -> Iterator[tuple[Part, Part]]:
        """Yield each part as it is in the base, and as it is here. A missing part is a list of no files."""
        earlier, later = base.loose_files(), self.loose_files()
        if len(base.overlays) + bool(earlier) == len(self.overlays) + bool(later) == 1:
            yield (
                next(iter(base.overlays.values()), list(earlier.values())),
                next(iter(self.overlays.values()), list(later.values())),
            )
            return
        for key in self.overlays | base.overlays:
            old, new = base._all.get(key), self._all.get(key)
            if new and not old:  # The folder may have held the same files before it got a kustomization.
                own = (
                    file
                    for file in new.inputs.resources
                    if file.startswith(new.kustomization.folder + os.sep)
                )
                yield [earlier.pop(name) for name in map(self.key, own) if name in earlier], new
            else:
                yield old or [], new or []
        yield list(earlier.values()), list(later.values())

    def has_unchanged(self, path: str, base: "ManifestTree") -> bool:
        """Return True if the base has this file too, with the same content."""
        if not os.path.isfile(path):
            return False
        earlier = os.path.normpath(os.path.join(base._root, self.key(path)))
        return os.path.isfile(earlier) and filecmp.cmp(path, earlier, shallow=False)

    def _overlay(self, folder: str) -> Overlay | None:
        kustomization = self._kustomizations.in_folder(folder)
        return kustomization and Overlay(
            kustomization, self._finder.inputs(kustomization), self._named(folder)
        )
