"""Building, rendering or reading both versions of a part, and deciding whose fault it is if that fails."""

import contextlib
import os
import re
from concurrent.futures import Future
from typing import NamedTuple

from kubectl_safelabel.core.kinds.recognition import is_manifest, is_object
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.diff import git
from kubectl_safelabel.diff.changed_files import USE_RENDER, ChangedFiles, is_irrelevant
from kubectl_safelabel.diff.charts import CannotBuild, Render
from kubectl_safelabel.diff.findings import not_manifests
from kubectl_safelabel.diff.parts import Part, Side
from kubectl_safelabel.diff.rendering import documents_by_template, in_template, printed_by, without_releases
from kubectl_safelabel.diff.versions import Versions
from kubectl_safelabel.manifests.folder import ManifestFolder
from kubectl_safelabel.manifests.kustomize.build import Build, Kustomize, text_of
from kubectl_safelabel.manifests.kustomize.inputs import RUNS_HELM, RUNS_PLUGIN
from kubectl_safelabel.manifests.kustomize.kustomizations import read_quietly
from kubectl_safelabel.manifests.kustomize.overlays import Overlay
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.templates import chart_of
from kubectl_safelabel.manifests.work_tree import is_inside
from kubectl_safelabel.workflows.manifest_checks import CheckedManifests, check_build, check_folder

Started = Future[Build] | list[ManifestFile]
_BROKEN = "the base was broken already"
# With -k, kustomize may fetch, but it still runs no other program.
_FIXES = {
    RUNS_HELM: "to build it anyway, use --render with kubectl kustomize --enable-helm",
    RUNS_PLUGIN: USE_RENDER,
}


class Loaded(NamedTuple):
    """The objects of a part in the base and now, with what is wrong in each."""

    part: Part
    before: CheckedManifests
    after: CheckedManifests
    printed: ManifestFile | None = None  # The later version, if a program has printed it.

    def in_source(self, finding: Finding) -> Finding:
        """Return the finding, moved from a program's output to the chart's template if there is one."""
        chart = self.part.new.chart.folder if isinstance(self.part.new, Render) else None
        return in_template(finding, self.printed, chart) if self.printed else finding


class Loader:
    """A loader of parts, which builds several at a time and accounts for their changed files."""

    def __init__(
        self, versions: Versions, targets: Targets, kustomize: Kustomize, files: ChangedFiles, report: Report
    ) -> None:
        self._versions, self._targets, self._kustomize = versions, targets, kustomize
        self._files, self._report = files, report
        # Why the base fails, in the overlays and files that a new one may have taken over.
        self._inherited: set[str] = set()

    def changed(self, parts: list[Part], conventions: Conventions) -> dict[Part, Loaded]:
        """Return the parts that can be compared. Each other part gets an error or a `not-checked` note."""
        started = [(self._start(part.old), self._start(part.new, is_new=not part.old)) for part in parts]
        loaded = {}
        for part, (old, _) in zip(parts, started, strict=True):
            self._inherited.update(self._faults_left_behind(part, old))
        for part, (old, new) in zip(parts, started, strict=True):
            try:
                loaded[part] = self._both(part, old, new, conventions)
            except CannotBuild as obstacle:
                self._not_checked(part, obstacle.reason, obstacle.fix)
            except ReportedError as error:
                if not part.old and _cause(error.finding) in self._inherited:
                    self._not_checked(part, f"{_BROKEN}: {error.finding.message}", None)
                else:
                    self._files.judged(part.changed)
                    self._report.fail(error)
        return loaded

    def _faults_left_behind(self, part: Part, old: Started) -> list[str]:
        """Return why the base fails in an overlay that is gone or is now included, or in deleted files."""
        _, later, changed = self._versions
        if changed and isinstance(part.old, Overlay) and part.key not in later.overlays:
            assert isinstance(old, Future)
            error = old.exception()
            return [_cause(error.finding)] if isinstance(error, ReportedError) else []
        if changed and isinstance(part.old, list):
            deleted = [file for file in part.old if not os.path.lexists(os.path.join(later.root, file.key))]
            return list(map(_cause, check_folder(deleted, None).unread.values()))
        return []

    def unchanged(self, parts: list[Part]) -> dict[Part, Loaded]:
        """Return those of the parts that build. The base has the same, so each is built once."""
        loaded = {}
        for part, started in [(part, self._start(part.new)) for part in parts]:
            with contextlib.suppress(CannotBuild, ReportedError):
                checked = _checked(started, None)._replace(check=list)
                loaded[part] = Loaded(part, checked, checked)
        return loaded

    def _start(self, side: Side, is_new: bool = False) -> Started:
        if isinstance(side, Render):
            return [
                printed_by(
                    side.name, self._kustomize.pool.submit(side.run, self._targets.namespace, is_new).result
                )
            ]
        if isinstance(side, Overlay) and (obstacle := self._obstacle(side)):
            refused: Future[Build] = Future()
            refused.set_exception(obstacle)
            return refused
        return self._kustomize.start(*side) if isinstance(side, Overlay) else side

    def _obstacle(self, overlay: Overlay) -> CannotBuild | None:
        """Return what keeps an overlay from being built here, though it may be sound."""
        if self._targets.kustomize:
            return None
        prefix = f"{overlay.name} is not built, because"
        if obstacles := overlay.inputs.obstacles:
            fixes = (_FIXES[cause] for cause in obstacles if cause in _FIXES)
            return CannotBuild(f"{prefix} {obstacles[0]}", next(fixes, "to build it anyway, name it with -k"))
        if any(self._is_generated(file) for file in overlay.inputs.files if not os.path.lexists(file)):
            return CannotBuild(f"{prefix} it reads a file that is made when it is deployed", USE_RENDER)
        return None

    def _is_generated(self, missing: str) -> bool:
        """Return True if Git ignores a missing file, or if it is in a chart, where helm's output is put."""
        _, later, changed = self._versions
        if not later.repository or later.key(missing) in (changed or ()):
            return False
        return is_inside(missing, later.repository) and bool(
            chart_of(os.path.dirname(missing), later.repository) or git.is_ignored(later.repository, missing)
        )

    def _both(self, part: Part, old: Started, new: Started, conventions: Conventions) -> Loaded:
        if (
            isinstance(old, list)
            and isinstance(new, list)
            and not part.is_alone
            and self._versions.changed is not None
        ):
            return self._folder(part, old, new, conventions)
        try:
            before = _whole(old, conventions)
        except (ReportedError, OSError) as error:
            if self._versions.changed is None and self._targets.render:
                self._later(
                    part, new, conventions
                )  # A command that fails now fails the run, whatever it did before.
            cause = error.finding.message if isinstance(error, ReportedError) else "its folder is missing"
            raise CannotBuild(f"{_BROKEN}: {cause}") from None
        after = self._later(part, new, conventions)
        self._report.passed_over += (file.name for file in after.skipped)
        self._report.add(
            _empty_base(file) for file in before.skipped if not (part.is_alone or os.path.isfile(file.path))
        )
        printed = (
            new[0] if isinstance(new, list) and len(new) == 1 and not os.path.isfile(new[0].path) else None
        )
        if isinstance(part.new or part.old, Render):
            self._account_for_chart(part, old, new)
        else:
            self._files.judged(part.changed - {file.key for file in after.skipped})
            self._files.unless_judged(
                (file.key for file in after.skipped), "it holds no manifest", USE_RENDER
            )
            self._files.not_checked((file.key for file in after.templates), "it is a template", USE_RENDER)
        return Loaded(part, before, after, printed)

    def _later(self, part: Part, new: Started, conventions: Conventions) -> CheckedManifests:
        try:
            after = _whole(new, conventions)
        except ReportedError as error:
            if isinstance(new, list) and isinstance(part.new, Render):
                error.finding = in_template(error.finding, new[0], part.new.chart.folder)
            raise
        if self._targets.render and (fault := not_manifests(after, part.name)):
            raise fault
        return after

    def _folder(
        self, part: Part, old: list[ManifestFile], new: list[ManifestFile], conventions: Conventions
    ) -> Loaded:
        """Return a folder's objects. A file that cannot be read on either side is left out on both."""
        before, after = check_folder(old, conventions), check_folder(new, conventions)
        self._report.passed_over += (file.name for file in after.skipped)
        with_objects = {key for side in (before, after) for key in self._keys_with_objects(side)}
        known = {file.key for file in old}
        moved = {
            file: error
            for file, error in after.unread.items()
            if file.key not in known and _cause(error) in self._inherited
        }
        broken = {
            file.key: f"{_BROKEN}: {error.message}" for file, error in {**before.unread, **moved}.items()
        }
        for file, error in after.unread.items():
            is_manifest_file = (
                file.key in with_objects or error.code != "syntax" or "apiVersion" in text_of(file.path)
            )
            if file.key not in broken and is_manifest_file:
                self._report.add([error])
                self._files.judged({file.key} & part.changed)
        templates = {file.key for side in (before, after) for file in side.templates} & part.changed
        self._files.judged(with_objects & part.changed)
        self._files.not_checked(templates, "it is a template", USE_RENDER)
        earlier = {file.key: file.path for file in old}
        for file in (file for file in new if file.key in with_objects & part.changed):
            others = _other_documents(earlier[file.key]) if file.key in earlier else []
            if any(data not in others for data in _other_documents(file.path)):
                reason, fix = "a document in it is no manifest", "give it an apiVersion and a kind"
                self._files.not_checked([file.key], reason, fix)
        for key in broken.keys() & part.changed:
            self._files.not_checked([key], broken[key])
        if left_out := {*broken, *templates, *(file.key for file in after.unread)}:
            before, after = (
                check_folder([file for file in side if file.key not in left_out], conventions)
                for side in (old, new)
            )
        return Loaded(part, before, after)

    def _keys_with_objects(self, checked: CheckedManifests) -> set[str]:
        folder, later = checked.manifests, self._versions.later
        assert isinstance(folder, ManifestFolder)
        files = {folder.origin(Ref.of(body))[0] for body in folder.objects if is_manifest(body)}
        return {key for file in files for key in later.keys(os.path.join(later.root, file.key))}

    def _account_for_chart(self, part: Part, old: Started, new: Started) -> None:
        """Count a chart's file as judged only if its change shows in the render."""
        texts = [side[0].source.read() if isinstance(side, list) and side else "" for side in (old, new)]
        versions = [side.chart.versions for side in part.sides if isinstance(side, Render)]
        # Most changes come with a new version, which shows in every object and says nothing of the rest.
        replaced = [version for pair in zip(*versions, strict=True) if len(set(pair)) > 1 for version in pair]
        before, after = (documents_by_template(without_releases(text, replaced)) for text in texts)
        if texts[0] != texts[1]:
            self._files.judged(part.changed & {os.path.normpath(os.path.join(part.key, "Chart.yaml"))})
        earlier, later, _ = self._versions
        if isinstance(part.old, Render) and earlier.key(part.old.chart.folder) != part.key:
            self._files.judged(part.changed)  # The chart has moved, so Git lists all its files.
        for key in part.changed:
            template = os.path.relpath(key, part.key).replace(os.sep, "/")
            prints_objects = re.fullmatch(r"(?!\.\./).*templates/(.*/)?[^_/][^/]*", template)
            if before.get(template) != after.get(template) if prints_objects else before != after:
                self._files.judged([key])
        reason = "it makes no difference with the chart's default values, or with those in ci/"
        relevant = (key for key in part.changed if not is_irrelevant(os.path.join(later.root, key)))
        self._files.unless_judged(relevant, reason, "to judge it with other values, use --render")

    def _not_checked(self, part: Part, reason: str, fix: str | None) -> None:
        if isinstance(part.new or part.old, Render):
            self._files.unless_judged(part.changed, reason, fix)
        elif part.changed:
            self._files.not_checked(part.changed, reason, fix)
        elif self._versions.changed is None or self._targets.kustomize:
            self._report.add(
                [Finding(Severity.NOTE, "not-checked", f"{part.name} was not compared: {reason}", fix)]
            )


def _other_documents(file: str) -> list[object]:
    """Return the documents of a file that are not empty, and that no rule reads because they lack a type."""
    return [data for data in read_quietly(file) if data and not is_object(data)]


def _cause(error: Finding) -> str:
    """Return an error's message without the name of what failed, which changes when that is moved."""
    return error.message.rpartition(" does not build: ")[2]


def _checked(started: Started, conventions: Conventions | None) -> CheckedManifests:
    if isinstance(started, list):
        return check_folder(started, conventions)
    return check_build(started.result(), conventions)


def _whole(started: Started, conventions: Conventions) -> CheckedManifests:
    """Return the checked manifests, or raise the first error that keeps some of them from being read."""
    if isinstance(started, list) and len(started) == 1 and not started[0].path:
        started[0].source.fetch()  # An error of the program that prints them is about no file.
    checked = _checked(started, conventions)
    for finding in checked.unread.values():
        raise ReportedError(finding.code, finding.message, finding.suggestion, finding.place)
    return checked


def _empty_base(pipe: ManifestFile) -> Finding:
    message, fix = "the base is empty, so every object counts as new", "see whether its command failed"
    return Finding(Severity.WARNING, "bad-base", message, fix, place=Place(pipe.name))
