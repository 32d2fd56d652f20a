"""One version of some manifests: its overlays, its charts, and the files that neither of them reads."""

import functools
import os
from collections.abc import Callable, Sequence

from kubectl_safelabel.diff.charts import Chart
from kubectl_safelabel.manifests.kustomize.inputs import InputFinder
from kubectl_safelabel.manifests.kustomize.kustomizations import FILE_NAMES, Kustomizations
from kubectl_safelabel.manifests.kustomize.overlays import Overlay
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.sources import real_path
from kubectl_safelabel.manifests.templates import chart_of
from kubectl_safelabel.manifests.work_tree import is_inside


class ManifestTree:
    """One version of the manifests that `-f` or `-k` names.

    A file in another version is the same file if it has the same key, which is its path from `root`.
    """

    def __init__(
        self,
        files: Sequence[ManifestFile],
        root: str,
        folder: str | None = None,
        named: Callable[[str], str] = os.path.relpath,
        repository: str | None = None,
    ) -> None:
        """Take the files under `-f`, or the `folder` of `-k`.

        `named` returns a path as messages show it. Nothing outside the `repository` is read.
        """
        self.root, self._real_root, self._named, self.repository = root, real_path(root), named, repository
        self._kustomizations = Kustomizations()
        self._finder = InputFinder(self._kustomizations, repository)
        for file in files:
            file.key = self.key(file.path) if file.path else file.name
        self.links_out = {file.key for file in files if repository and not is_inside(file.path, repository)}
        self.files = [file for file in files if file.key not in self.links_out]
        configs = (file.path for file in files if os.path.basename(file.path) in FILE_NAMES)
        folders = [folder] if folder else [os.path.dirname(file) for file in configs]
        self.kustomizations = {
            self.key(path): overlay for path in folders if (overlay := self._overlay(path))
        }

    def key(self, path: str) -> str:
        """Return the name by which a file or a folder is known in every version."""
        for root in (self.root, self._real_root):
            if path.startswith(root + os.sep):
                return path[len(root) + 1 :]
        return os.path.relpath(path, self.root)

    def keys(self, path: str) -> set[str]:
        """Return the keys of a file and of the file that it links to. A change to either changes it."""
        return {self.key(path), self.key(real_path(path))} if os.path.isabs(path) else {path}

    @functools.cached_property
    def overlays(self) -> dict[str, Overlay]:
        """Return the kustomizations that no other includes, by their keys."""
        included = {file for overlay in self.kustomizations.values() for file in overlay.inputs.configs[1:]}
        return {
            key: overlay
            for key, overlay in self.kustomizations.items()
            if overlay.kustomization.file not in included and not overlay.kustomization.is_component
        }

    @functools.cached_property
    def charts(self) -> dict[str, Chart]:
        """Return the charts that are no subchart, by their keys."""
        inner = {
            os.path.dirname(file.path)
            for file in self.files
            if os.path.basename(file.path) == "Chart.yaml" or f"{os.sep}templates{os.sep}" in file.path
        }
        folders = sorted({chart for folder in inner if (chart := chart_of(folder, self.repository))})
        return {self.key(folder): Chart(folder, self._named(folder), self.repository) for folder in folders}

    def loose_files(self) -> list[ManifestFile]:
        """Return the files that are not there for a kustomization or a chart to read."""
        read = {file for overlay in self.kustomizations.values() for file in overlay.inputs.files}
        for chart in self.charts.values():
            read.update(filter(chart.always_reads, chart.files))
            read.update(os.path.join(chart.folder, values) for values in chart.test_values)
        return [file for file in self.files if file.path not in read]

    def _overlay(self, folder: str) -> Overlay | None:
        kustomization = self._kustomizations.in_folder(folder)
        return kustomization and Overlay(
            kustomization, self._finder.inputs(kustomization), self._named(folder)
        )
