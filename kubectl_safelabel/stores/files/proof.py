"""The proof of an edit in files: building each affected kustomization from the old texts and from the new."""

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future
from typing import NamedTuple

from kubectl_safelabel.core.kinds.propagation import is_selector_field
from kubectl_safelabel.core.kinds.recognition import plain_ref
from kubectl_safelabel.core.objects import Json, Ref, field_of, replaced
from kubectl_safelabel.core.plan.build_changes import AskedEdits
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Entry, Finding, Place, Severity
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.manifests.compared import ComparedManifests
from kubectl_safelabel.manifests.kustomize.build import Build, Kustomize, first_mention, key_pattern, text_of
from kubectl_safelabel.manifests.kustomize.inputs import InputFinder, Inputs
from kubectl_safelabel.manifests.kustomize.kustomizations import Kustomization, Kustomizations
from kubectl_safelabel.stores.files.overlays import copy_files, overlays_near
from kubectl_safelabel.stores.store import Proved

_CODE = "build-changed"
# A replacement or a patch that copies a whole map of labels reads every key, without naming any.
_COPIES_ALL_LABELS = re.compile(r"""(?:field[pP]ath|from)\W.*[lL]abels["']?\s*(?:[,}]|$)""", re.M)


class EditedFile(NamedTuple):
    """A file's new content, and the rows that lead to it."""

    content: Callable[[], bytes]
    rows: list[Row]


class BuildProof:
    """The builds that show whether an edit changes anything but what was asked for.

    `edited` and `loaded` go by real path. `loaded` holds the files in which a rename is meant to reach every
    object, so that an old key which is left in their build is a fault. `expected` holds the exact objects
    that a kustomization must build afterwards, by its file, where a migration has worked them out.
    """

    def __init__(
        self,
        kustomizations: Kustomizations,
        edited: Mapping[str, EditedFile],
        loaded: Set[str],
        for_parts: Sequence[str],
        expected: Mapping[str, list[Json]],
    ) -> None:
        self._expected = expected
        self._kustomizations, self._edited, self._loaded = kustomizations, edited, loaded
        self._for_parts = for_parts or ["self"]
        self._finder = InputFinder(kustomizations)
        self._real, self._text = functools.cache(os.path.realpath), functools.cache(text_of)

    def results(self, paths: Iterable[str]) -> Iterator[Proved]:
        """Yield the findings and the two builds for each kustomization that reads one of these files."""
        buildable = []
        for kustomization, inputs, rows in self._affected(paths):
            if inputs.obstacles:
                yield Proved([_not_checked(kustomization, f"it is not built, because {inputs.obstacles[0]}")])
            else:
                buildable.append((kustomization, inputs, rows))
        if not buildable:
            return
        with Kustomize() as kustomize:
            roots = self._copy(
                {file for _, inputs, _ in buildable for file in inputs.files}, kustomize.scratch
            )
            builds = [
                [kustomize.start(kustomization, inputs, kustomization.name, root) for root in roots]
                for kustomization, inputs, _ in buildable
            ]
            for affected in buildable:
                yield self._compare(*affected, builds.pop(0))

    def _affected(self, paths: Iterable[str]) -> Iterator[tuple[Kustomization, Inputs, list[Row]]]:
        for kustomization in overlays_near(self._kustomizations, paths):
            inputs = self._finder.inputs(kustomization)
            edited = filter(None, map(self._edited.get, dict.fromkeys(map(self._real, inputs.files))))
            if (rows := [row for file in edited for row in file.rows]) and not self._is_unnoticed(
                rows, inputs
            ):
                yield kustomization, inputs, rows

    def _is_unnoticed(self, rows: list[Row], inputs: Inputs) -> bool:
        """Return True if the rows only add labels that no input names, so that no build is needed."""
        if any(row.before is not None or row.moved or is_selector_field(row.field) for row in rows):
            return False
        pattern = key_pattern({row.key for row in rows})
        return not (
            any(self._real(file) in self._edited for file in (*inputs.others, *inputs.secrets))
            or any(_COPIES_ALL_LABELS.search(self._text(file)) for file in inputs.configs)
            or any(pattern.search(self._text(file)) for file in (*inputs.configs, *inputs.resources))
        )

    def _copy(self, files: Set[str], scratch: str) -> list[str]:
        """Copy the files into two trees, one as they are and one as edited, and return the trees' roots."""
        before, after = (os.path.join(scratch, name) for name in ("before", "after"))
        copy_files(files, before, lambda _: None)
        copy_files(files, after, self._edited_content)
        return [before, after]

    def _edited_content(self, file: str) -> bytes | None:
        edited = self._edited.get(self._real(file))
        return edited.content() if edited else None

    def _compare(
        self, kustomization: Kustomization, inputs: Inputs, rows: list[Row], started: list[Future[Build]]
    ) -> Proved:
        builds: list[Build] = []
        try:
            for build in started:
                builds.append(build.result())
        except ReportedError as error:
            if error.finding.code == "no-kubectl":
                return Proved(
                    [Finding(Severity.NOTE, "not-checked", "no overlay is built, for lack of kubectl or oc")]
                )
            if not builds:
                return Proved(
                    [_not_checked(kustomization, f"even without this edit, {error.finding.message}")]
                )
            message = f"with this edit, {error.finding.message}"
            return Proved([_finding(Severity.ERROR, message, None, inputs, rows)], rows)
        compared, asked = ComparedManifests(builds[0], builds[1], kustomization.name), AskedEdits(rows)
        for row in (row for diff in compared.comparison.changed for row in diff.rows):
            row.moved = asked.rename_of(row.key)
        if (expected := self._expected.get(kustomization.file)) is None:
            severity, surprises = Severity.DISRUPTIVE, list(self._surprises(compared, asked, inputs))
        else:
            severity, surprises = Severity.ERROR, list(_deviations(expected, builds[1].objects))
        if not surprises:
            return Proved([], rows, compared, set(inputs.files))
        message = f"in the build of {kustomization.name}, {listed([text for _, text in surprises])}"
        return Proved(
            [_finding(severity, message, surprises[0][0], inputs, rows)], rows, compared, set(inputs.files)
        )

    def _surprises(
        self, compared: ComparedManifests, asked: AskedEdits, inputs: Inputs
    ) -> Iterator[tuple[Entry, str]]:
        """Yield each way in which the new build is not the old one with the edit. No value is shown."""
        for verb, bodies in (
            ("appears", compared.comparison.new),
            ("disappears", compared.comparison.deleted),
        ):
            yield from ((Entry(ref), f"{ref} {verb}") for ref in map(Ref.of, bodies))
        is_whole = asked.renames and all(self._real(file) in self._loaded for file in inputs.resources)
        for before, after in compared.pairs:
            ref, changed = Ref.of(after), list(asked.other_changes(before, after))
            yield from (
                (Entry(ref, field), f"{field} of {ref} changes too") for field in map(field_of, changed)
            )
            if is_whole and not changed:
                for path in asked.unrenamed(after, self._for_parts):
                    yield Entry(ref, field_of(path)), f"{ref} keeps the old key in {field_of(path)}"


def _deviations(expected: list[Json], built: list[Json]) -> Iterator[tuple[Entry, str]]:
    """Yield each way in which a build differs from the objects that it should hold. No value is shown."""
    planned, actual = (
        {plain_ref(body): replaced(body, "metadata.uid", None) for body in bodies}
        for bodies in (expected, built)
    )
    for ref in planned | actual:
        if ref not in planned or ref not in actual:
            yield Entry(ref), f"{ref} {'appears' if ref in actual else 'disappears'}"
            continue
        for field in map(field_of, AskedEdits(()).other_changes(planned[ref], actual[ref])):
            yield Entry(ref, field), f"{field} of {ref} would not be as this step should leave it"


def _not_checked(kustomization: Kustomization, why: str) -> Finding:
    place = Place(os.path.relpath(kustomization.file))
    return Finding(Severity.NOTE, "not-checked", why, "compare its builds yourself", place=place)


def _finding(
    severity: Severity, message: str, entry: Entry | None, inputs: Inputs, rows: list[Row]
) -> Finding:
    """Return the finding, placed at the likeliest cause: a use of a key that the run does not edit."""
    keys, edited = {row.key for row in rows}, {os.path.abspath(str(row.file)) for row in rows}
    place = first_mention(sorted(inputs.configs, key=edited.__contains__), keys)
    fix = "edit that use of the key by hand first" if place else "compare the builds with kubectl kustomize"
    return Finding(
        severity, _CODE, message, fix, entry, place or Place(os.path.relpath(inputs.configs[0]), 1)
    )
