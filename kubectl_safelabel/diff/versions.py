"""Finding the two versions of the manifests that `--diff --base` compares, and the files that differ."""

import contextlib
import filecmp
import glob
import os
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import listed, quoted
from kubectl_safelabel.diff import git
from kubectl_safelabel.diff.changed_files import is_irrelevant
from kubectl_safelabel.diff.charts import share_dependencies
from kubectl_safelabel.diff.inputs import files_of
from kubectl_safelabel.diff.rendering import rendered_files
from kubectl_safelabel.diff.trees import ManifestTree
from kubectl_safelabel.manifests.kustomize.overlays import overlay_of
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.sources import OnSkipped, folders_above, is_excluded
from kubectl_safelabel.manifests.work_tree import git_root


class Versions(NamedTuple):
    """The base, and the manifests that are compared with it."""

    earlier: ManifestTree
    later: ManifestTree
    # The keys of the files that differ, or None if the two sides have no paths in common, as with a pipe.
    changed: set[str] | None = None


def base_and_new(targets: Targets, base: str, scratch: str, on_skipped: OnSkipped) -> Versions:
    """Return the base's manifests, and those of `-f`, `-k` or `--render`. `scratch` takes a revision."""
    names = targets.files or (targets.kustomize or os.curdir,)
    root = os.path.commonpath([os.path.abspath(name) for name in names])
    if base == "-" or os.path.exists(base):
        is_built = targets.kustomize and os.path.isdir(base)
        of_base = targets._replace(
            files=() if is_built else (base,), kustomize=base if is_built else None, render=()
        )
        earlier = _tree_of(of_base, os.path.abspath(base), _ignore, is_base=True)
        are_folders = all(map(os.path.isdir, (base, *names))) and targets.files
        return Versions(
            earlier, _tree_of(targets, root, on_skipped), set(_differing(base, root)) if are_folders else None
        )
    if any(name == "-" or "://" in name for name in names):
        message = f"--base {quoted(base)} is not a path, and standard input or a URL has no Git revision"
        raise ReportedError("bad-base", message, "give --base a file, or use --render in place of the pipe")
    if not (repository := git_root(root)):
        message = f"--base {quoted(base)} is not a path, and {listed(names)} is not inside one Git repository"
        raise ReportedError("bad-base", message, "give --base a file or a folder")
    copy, revision = os.path.join(scratch, "base"), git.find_revision(repository, base)
    git.export_revision(repository, revision, copy)
    changed = git.changed_paths(repository, revision, scratch).difference(
        share_dependencies(repository, copy)
    )
    earlier = _at_revision(targets, base, repository, copy)
    later = _tree_of(targets, repository, on_skipped, repository)
    return Versions(earlier, later, None if targets.render else changed)


def a_changed_file(base: str | None) -> str | None:
    """Return a file that differs from the base or the last commits, to hold findings that have no file."""
    root = git_root(os.getcwd())
    for revision in filter(None, [base, "HEAD", "HEAD~"] if root else []):
        with contextlib.suppress(ReportedError), tempfile.TemporaryDirectory(prefix="safelabel-") as scratch:
            paths = git.changed_paths(str(root), git.find_revision(str(root), revision), scratch)
            if files := sorted(filter(os.path.isfile, (os.path.join(str(root), path) for path in paths))):
                return min(files, key=is_irrelevant)
    return None


def _tree_of(
    targets: Targets, root: str, on_skipped: OnSkipped, repository: str | None = None, is_base: bool = False
) -> ManifestTree:
    if targets.render:
        return ManifestTree(rendered_files(targets.render), root)
    if overlay := overlay_of(targets):
        return ManifestTree([], root, overlay.kustomization.folder)
    files = files_of(targets, on_skipped, may_be_empty=is_base)
    if repository:
        files = _not_ignored(files, targets, repository)
    return ManifestTree(files, root, repository=None if targets.kustomize else repository)


def _not_ignored(files: list[ManifestFile], targets: Targets, repository: str) -> list[ManifestFile]:
    """Return the files without those that Git ignores, which no revision has, unless `-f` names them."""
    named = [os.path.abspath(path) for name in targets.files for path in (name, *glob.glob(name))]
    ignored = {os.path.join(repository, path) for path in git.ignored_paths(repository)}
    ignored.difference_update(named, *map(folders_above, named))
    return [file for file in files if ignored.isdisjoint((file.path, *folders_above(file.path)))]


def _at_revision(targets: Targets, revision: str, repository: str, copy: str) -> ManifestTree:
    """Return the same paths in a copy of a revision. A path that is not there has no manifests."""

    def in_work_tree(path: str) -> str:
        return os.path.relpath(repository + path.removeprefix(copy))

    def named(path: str) -> str:
        return f"{revision}:{in_work_tree(path)}"

    names = targets.files or [targets.kustomize or os.curdir]
    paths = [copy + os.path.abspath(name).removeprefix(repository) for name in names]
    if targets.render:
        return ManifestTree(rendered_files(targets.render, paths[0], f"{revision}:"), copy)
    if targets.kustomize and overlay_of(Targets(kustomize=paths[0])):
        return ManifestTree([], copy, paths[0], named)
    present = Targets(
        files=tuple(path for path in paths if os.path.exists(path) or glob.glob(path)),
        recursive=targets.recursive,
    )
    files = [
        ManifestFile(file.source._replace(name=named(file.path)), file.path)
        for file in files_of(present, _ignore, may_be_empty=True)
        if not is_excluded(in_work_tree(file.path), targets)
    ]
    return ManifestTree(files, copy, named=named, repository=copy)


def _differing(*folders: str) -> Iterator[str]:
    """Yield the path of each file that is not the same below two folders."""
    paths = {
        os.path.relpath(os.path.join(parent, name), folder)
        for folder in folders
        for parent, _, names in os.walk(folder)
        if ".git" not in parent.split(os.sep)
        for name in names
    }
    for path in paths:
        old, new = (os.path.join(folder, path) for folder in folders)
        if not (os.path.isfile(old) and os.path.isfile(new) and filecmp.cmp(old, new, shallow=False)):
            yield path


def _ignore(name: str, why: str | None) -> None:
    """Say nothing of a skipped file in the base, which the user can no longer change."""
