"""Accounting for every changed file. A file that nothing has judged is `not-checked`, whatever it is."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.report import FileStatus, Report
from kubectl_safelabel.manifests.sources import is_excluded

# Unless a build reads them, these files cannot affect what is deployed. Workflows and scripts can.
_IRRELEVANT = re.compile(
    r"""(?x) \.(md|md\.gotmpl|markdown|rst|adoc|pdf|png|jpe?g|gif|svg|webp|ico|drawio|excalidraw)$
    | (^|/)(README|LICEN[CS]E|NOTICE|NOTES|CHANGELOG|CODEOWNERS|OWNERS|MAINTAINERS|AUTHORS)(\.txt)?$
    | (^|/)\.(gitignore|editorconfig|(yamllint|markdownlint|prettier|pre-commit-config|renovaterc)[^/]*)$
    | (^|/)(renovate\.json5?|mkdocs\.ya?ml|\.vscode/[^/]+\.json)$
    | (^|/)\.github/(ISSUE_TEMPLATE/.*|(dependabot|labeler|labels|FUNDING)\.ya?ml|renovate/.*)$"""
)
USE_RENDER = "to judge what it deploys, use --render"
_UNKNOWN = "no build reads it, and it holds no manifest", USE_RENDER


def is_irrelevant(path: str) -> bool:
    """Return True for documentation, images and the like. A link may stand for anything."""
    return bool(_IRRELEVANT.search(path.replace(os.sep, "/"))) and not os.path.islink(path)


class ChangedFiles:
    """What has become of each file that differs from the base. Files go by their paths from `root`."""

    def __init__(self, root: str, changed: set[str] | None, targets: Targets) -> None:
        self._root = root
        self._named = [os.path.abspath(name) for name in targets.files or [targets.kustomize or os.curdir]]
        self._targets = targets
        self._keys = {key for key in changed or () if self._is_under_targets(self._path(key))}
        self._judged: set[str] = set()
        self._gaps: dict[str, tuple[str, str | None]] = {}
        self._doubts: dict[str, tuple[str, str | None]] = {}

    def judged(self, keys: Iterable[str]) -> None:
        self._judged.update(keys)

    def not_checked(self, keys: Iterable[str], reason: str, fix: str | None = None) -> None:
        """Record that something which these files change was not judged."""
        self._gaps = dict.fromkeys(keys, (reason, fix)) | self._gaps

    def unless_judged(self, keys: Iterable[str], reason: str, fix: str | None = None) -> None:
        """Record why these files are not checked, in case nothing else judges them."""
        self._doubts = dict.fromkeys(keys, (reason, fix)) | self._doubts

    def add_to(self, report: Report) -> None:
        """Give the report the status of each file, and a note for each that is not checked."""
        report.files = dict(self._statuses(report))

    def _statuses(self, report: Report) -> Iterator[tuple[str, FileStatus]]:
        for key in sorted({*self._keys, *self._judged, *self._gaps, *self._doubts}):
            path = self._path(key)
            name = os.path.relpath(path) if key in self._keys or os.path.lexists(path) else key
            if key in self._judged and key not in self._gaps:
                yield name, FileStatus.JUDGED
            elif key not in self._gaps and key not in self._doubts and is_irrelevant(path):
                yield name, FileStatus.IRRELEVANT
            else:
                reason, fix = self._gaps.get(key) or self._doubts.get(key) or _UNKNOWN
                message = f"this change was not checked: {reason}"
                report.add([Finding(Severity.NOTE, "not-checked", message, fix, place=Place(name))])
                yield name, FileStatus.NOT_CHECKED

    def _path(self, key: str) -> str:
        return os.path.normpath(os.path.join(self._root, key))

    def _is_under_targets(self, path: str) -> bool:
        """Return True if `-f` or `-k` names the file or a folder above it, at any depth."""
        is_named = any(
            path == name
            or path.startswith(name.rstrip(os.sep) + os.sep)
            or fnmatch.fnmatch(path, name)
            or fnmatch.fnmatch(path, f"{name}/*")
            for name in self._named
        )
        return is_named and not is_excluded(os.path.relpath(path), self._targets)
