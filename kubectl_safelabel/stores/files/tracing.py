"""What a repository deploys, and which source field writes a label key to each part of it.

kustomize cannot say where a label comes from. So each overlay is built a second time, from a copy in which
every field that names the key also writes a marker of its own. The markers show what each field reaches.
"""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import Json, Path, Ref, at, field_of, path_of, replaced_at
from kubectl_safelabel.core.plan.key_sources import DeployedField, KeySource
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.manifests.kustomize.build import Build, Kustomize
from kubectl_safelabel.manifests.kustomize.inputs import InputFinder, Inputs
from kubectl_safelabel.manifests.kustomize.kustomizations import Kustomization, Kustomizations
from kubectl_safelabel.stores.files.overlays import copy_files, overlays_near

_MARKER = re.compile(r"safelabel-marker-(\d+)")


def marker(number: int) -> str:
    """Return the label key that stands for the source with this number in a trial build."""
    return f"safelabel-marker-{number}"


def with_marker(data: Any, path: Path, field: str, key: str) -> Any:
    """Return the data with a marker in one field of the manifest at the path."""
    path = (*path, *path_of(field))
    held = at(data, path)
    return replaced_at(data, path, held | {key: "x"} if isinstance(held, dict) else key)


class Traced(NamedTuple):
    """The builds of a repository, and the sources of a key with what each of them writes."""

    builds: dict[str, Build]  # By the kustomization's file.
    sources: list[KeySource]
    unbuilt: list[Json]  # The objects of the files that no build reads, which are deployed as written.
    errors: list[Finding]

    @property
    def objects(self) -> list[Json]:
        """Return all that is deployed. One overlay's selectors may well match another's pods."""
        return [*(body for build in self.builds.values() for body in build.objects), *self.unbuilt]


class Tracer:
    """The two builds of each overlay that reads one of a run's files.

    `paths` gives the real path of each object and each source, by its reference. `marked` gives the content,
    with markers, of each file that has a source.
    """

    def __init__(
        self, kustomizations: Kustomizations, paths: Mapping[Ref, str], marked: Mapping[str, bytes]
    ) -> None:
        self._kustomizations, self._paths, self._marked = kustomizations, paths, marked
        self._builds: dict[str, Build] = {}
        self._built_files: set[str] = set()
        self._writes: dict[int, set[DeployedField]] = {}
        self._failures: list[tuple[Kustomization, Inputs, str]] = []

    def trace(self, files: list[str], objects: list[Json], sources: list[KeySource]) -> Traced:
        """Return what these files deploy, and the sources with the fields that they write."""
        if sources:
            self._build_all(list(self._buildable(files)))
        unbuilt = [body for body in objects if self._paths[Ref.of(body)] not in self._built_files]
        as_written = set(map(Ref.of, unbuilt))
        for number, source in enumerate(sources):
            if source.ref in as_written:
                self._writes[number] = {DeployedField(source.ref, source.field)}
        traced = [
            source._replace(writes=frozenset(self._writes.get(number, ())))
            for number, source in enumerate(sources)
        ]
        return Traced(self._builds, traced, unbuilt, list(self._errors(sources)))

    def _buildable(self, files: list[str]) -> Iterator[tuple[Kustomization, Inputs]]:
        finder, given = InputFinder(self._kustomizations), set(self._paths.values())
        for overlay in overlays_near(self._kustomizations, files):
            inputs = finder.inputs(overlay)
            if given.isdisjoint(map(os.path.realpath, inputs.files)):
                continue
            if inputs.obstacles:
                self._failures.append((overlay, inputs, inputs.obstacles[0]))
            else:
                yield overlay, inputs

    def _build_all(self, overlays: list[tuple[Kustomization, Inputs]]) -> None:
        if not overlays:
            return
        with Kustomize() as kustomize:
            root = os.path.join(kustomize.scratch, "marked")
            files = {file for _, inputs in overlays for file in inputs.files}
            copy_files(files, root, lambda file: self._marked.get(os.path.realpath(file)))
            started = [
                [kustomize.start(overlay, inputs, overlay.name, tree) for tree in ("", root)]
                for overlay, inputs in overlays
            ]
            for (overlay, inputs), (plain, marked) in zip(overlays, started, strict=True):
                try:
                    self._add(overlay, inputs, plain, marked)
                except ReportedError as error:
                    self._failures.append((overlay, inputs, error.finding.message))

    def _add(
        self, overlay: Kustomization, inputs: Inputs, plain: Future[Build], marked: Future[Build]
    ) -> None:
        build = plain.result()
        for body, marked_body in zip(build.objects, marked.result().objects, strict=False):
            for number, path in _markers_in(marked_body, ()):
                self._writes.setdefault(number, set()).add(DeployedField.of(body, field_of(path)))
        self._builds[overlay.file] = build
        self._built_files.update(map(os.path.realpath, inputs.files))

    def _errors(self, sources: list[KeySource]) -> Iterator[Finding]:
        """Yield an error for each overlay that names the key and cannot be built."""
        untraced = {self._paths[source.ref] for source in sources if source.configures_kustomize}
        untraced -= self._built_files
        for overlay, inputs, why in self._failures:
            if not untraced.isdisjoint(map(os.path.realpath, inputs.configs)):
                message = f"this overlay names the key, and no build shows what a step would do to it: {why}"
                fix = (
                    "make kubectl kustomize build it from local files, or migrate it by hand and --exclude it"
                )
                place = Place(os.path.relpath(overlay.file))
                yield Finding(Severity.ERROR, "stuck", message, fix, place=place)


def _markers_in(value: Any, path: Path) -> Iterator[tuple[int, Path]]:
    """Yield the number of each marker in a built object, with the path of the map or string that holds it."""
    if isinstance(value, str) and (found := _MARKER.search(value)):
        yield int(found[1]), path
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _markers_in(item, (*path, index))
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _markers_in(key, path)
            yield from _markers_in(member, (*path, key))
