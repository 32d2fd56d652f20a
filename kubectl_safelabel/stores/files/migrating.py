"""The manifests of a repository, for `--migrate --in-place`."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from kubectl_safelabel.core.kinds.propagation import label_maps
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json, Ref, keys_at, labels_at
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.expand_selectors import selector_renames
from kubectl_safelabel.core.plan.key_sources import DeployedField, KeySource
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Place
from kubectl_safelabel.core.report.outcomes import Use
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.manifests.kustomize.rewriting import Action, Rewrite, rewritten, swapped_keys
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.yaml_writer import to_yaml
from kubectl_safelabel.stores.files.repository import Repository
from kubectl_safelabel.stores.files.tracing import Traced, Tracer, marker, with_marker


class MigratingRepository(Repository):
    """The store for a migration in files, which is planned on the builds and made in their sources.

    Until `begin_step`, it fills a cache with the deployed objects. From then on it is the store of an edit.
    """

    def __init__(self, request: LabelRequest, move: KeyMove, options: Options, report: Report) -> None:
        super().__init__(request, options, report)
        self._request, self._move = request, move
        self._traced = Traced(builds={}, sources=[], unbuilt=[], errors=[])
        self._action: Action | None = None
        self._companions: Mapping[tuple[Ref, str], Json] = {}

    def trace(self) -> Traced:
        """Build the overlays, and return what is deployed and where its old key comes from."""
        # An overlay may hold no object of its own. Otherwise, targets that match nothing are a mistake.
        if self._targets.picks_some or not self._configs:
            self.read([self._request._replace(intents=())])
        sources = [
            source
            for source in (*self._sources_in_objects(), *self._sources_in_configs())
            if self._file_of(source.ref) not in self._encrypted
        ]
        refs = [*map(Ref.of, self._folder.objects), *self._configs]
        paths = {ref: str(self._file_of(ref).source.real_path) for ref in refs}
        tracer = Tracer(self._folder.kustomizations, paths, self._with_markers(sources))
        self._traced = tracer.trace([file.path for file in self._loaded], self._folder.objects, sources)
        return self._traced

    def is_copied(self, source: KeySource, companion: Json | None) -> bool:
        """Return True if the source already does to the new key what it does to the old one."""
        if not source.configures_kustomize:
            return self._move.is_copied_in(labels_at(source.body, source.field))
        config, data = self._configs[source.ref], self._data(self._file_of(source.ref))
        rewrite = config.rewrite(
            source.field, Action.COPY, config.renames(source.field, self._move), companion
        )
        return rewritten(data, [rewrite]) == data or (not source.writes and config.is_companion(rewrite))

    def begin_step(
        self, action: Action, companions: Mapping[tuple[Ref, str], Json], changed: Mapping[Ref, Json]
    ) -> None:
        """Prepare for a step's edit, after which the builds must differ in exactly the `changed` objects."""
        self._action, self._companions = action, companions
        self._expected_builds = {
            file: [changed.get(Ref.of(body), body) for body in build.objects]
            for file, build in self._traced.builds.items()
        }

    def fill(self, cache: ObjectCache) -> None:
        if self._action:
            super().fill(cache)
        else:
            cache.fill_with_manifests(self._traced.objects, {})

    def other_uses(self, query: Query) -> Iterable[Use]:
        return ()  # The uses in kustomize's configuration are sources, which the steps move.

    def place_of(self, entry: Entry) -> Place:
        in_builds = (build.place_of(entry) for build in self._traced.builds.values())
        places = itertools.chain([super().place_of(entry)], in_builds)
        return next((place for place in places if place.file), NOWHERE)

    def _sources_in_objects(self) -> Iterator[KeySource]:
        for body in self._folder.objects:
            for field in label_maps(body):
                labels = labels_at(body, field)
                if keys := self._move.among(labels):
                    yield KeySource(body, field, {key: labels[key] for key in keys}, frozenset(["self"]))
            selectors: dict[str, dict[str, str]] = {}
            for edit in selector_renames(self._move, body):
                if edit.value is None:
                    field = DeployedField.of(body, edit.field).field
                    selectors.setdefault(field, {})[edit.key] = keys_at(body, edit.field)[edit.key]
            for field, labels in selectors.items():
                yield KeySource(body, field, labels, frozenset(["selectors"]))

    def _sources_in_configs(self) -> Iterator[KeySource]:
        for config in self._configs.values():
            for field, key_field in config.key_fields.items():
                if labels := {key: key_field.labels[key] for key in config.renames(field, self._move)}:
                    yield KeySource(config.body, field, labels, key_field.for_parts, key_field.only_reads)

    def _with_markers(self, sources: list[KeySource]) -> dict[str, bytes]:
        """Return the content of each file with a marker in each of its sources, by the file's real path."""
        data: dict[ManifestFile, list[Json]] = {}
        rewrites: dict[ManifestFile, list[Rewrite]] = {}
        for number, source in enumerate(sources):
            file = self._file_of(source.ref)
            data.setdefault(file, self._data(file))
            if not source.configures_kustomize:
                item = self._folder.origin(source.ref)[1]
                data[file] = with_marker(
                    data[file], (item.document, *item.path), source.field, marker(number)
                )
            elif not source.only_reads:
                renames = {next(iter(source.labels)): (marker(number), "x")}
                rewrite = self._configs[source.ref].rewrite(source.field, Action.MARK, renames)
                rewrites.setdefault(file, []).append(rewrite)
        return {
            str(file.source.real_path): "---\n".join(
                map(to_yaml, filter(None, rewritten(documents, rewrites.get(file, ()))))
            ).encode()
            for file, documents in data.items()
        }

    def _data(self, file: ManifestFile) -> list[Json]:
        return [document.data for document in self._editable[file].documents]

    def _edit_text(self, file: ManifestFile, changes: list[ObjectChange]) -> list[ObjectChange]:
        if not (self._action and any(change.ref in self._configs for change in changes)):
            return super()._edit_text(file, changes)
        if objects := [change for change in changes if change.ref not in self._configs]:
            return objects
        rewrites = [
            config.rewrite(
                field,
                self._action,
                config.renames(field, self._move),
                self._companions.get((config.ref, field)),
            )
            for change in changes
            for config in [self._configs[change.ref]]
            for field in dict.fromkeys(row.field for row in change.pending)
        ]
        is_exact = self._editable[file].rewrite(rewritten(self._data(file), rewrites), swapped_keys(rewrites))
        return [] if is_exact else changes
