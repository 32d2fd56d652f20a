"""Finding the two versions of the manifests that `--diff --base` compares."""

import glob
import os

from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import listed, quoted
from kubectl_safelabel.diff.git import export_revision
from kubectl_safelabel.diff.parts import ManifestTree
from kubectl_safelabel.manifests.kustomize.overlays import overlay_of
from kubectl_safelabel.manifests.manifest_file import ManifestFile, manifest_files
from kubectl_safelabel.manifests.sources import OnSkipped, is_excluded
from kubectl_safelabel.manifests.work_tree import git_root


def base_and_new(
    targets: Targets, base: str, scratch: str, on_skipped: OnSkipped
) -> tuple[ManifestTree, ManifestTree]:
    """Return the manifests of the base, and those that `-f` or `-k` names. A revision is put in `scratch`."""
    names = targets.files or (str(targets.kustomize),)
    root = os.path.commonpath([os.path.abspath(name) for name in names])
    if base == "-" or os.path.exists(base):
        is_built = targets.kustomize and os.path.isdir(base)
        earlier = targets._replace(files=() if is_built else (base,), kustomize=base if is_built else None)
        return tree_of(earlier, os.path.abspath(base), _ignore), tree_of(targets, root, on_skipped)
    if any(name == "-" or "://" in name for name in names):
        message = f"--base {quoted(base)} is not a path, and standard input or a URL has no Git revision"
        raise ReportedError(
            "bad-base", message, "give --base a file, or a pipe such as <(helm get manifest NAME)"
        )
    if not (repository := git_root(root)):
        message = f"--base {quoted(base)} is not a path, and {listed(names)} is not inside one Git repository"
        raise ReportedError("bad-base", message, "give --base a file or a folder")
    copy = os.path.join(scratch, "base")
    export_revision(repository, base, copy)
    return _at_revision(targets, base, repository, copy), tree_of(targets, repository, on_skipped)


def tree_of(targets: Targets, root: str, on_skipped: OnSkipped) -> ManifestTree:
    """Return the manifests that `-f` or `-k` names."""
    if overlay := overlay_of(targets):
        return ManifestTree([], root, overlay.kustomization.folder)
    return ManifestTree(list(manifest_files(targets, on_skipped)), root)


def _at_revision(targets: Targets, revision: str, repository: str, copy: str) -> ManifestTree:
    """Return the same paths in a copy of a revision. A path that is not there has no manifests."""

    def in_work_tree(path: str) -> str:
        return os.path.relpath(repository + path.removeprefix(copy))

    def named(path: str) -> str:
        return f"{revision}:{in_work_tree(path)}"

    paths = [
        copy + os.path.abspath(name).removeprefix(repository)
        for name in targets.files or [str(targets.kustomize)]
    ]
    if targets.kustomize and overlay_of(Targets(kustomize=paths[0])):
        return ManifestTree([], copy, paths[0], named)
    present = Targets(
        files=tuple(path for path in paths if os.path.exists(path) or glob.glob(path)),
        recursive=targets.recursive,
    )
    files = [
        ManifestFile(file.source._replace(name=named(file.path)), file.path)
        for file in manifest_files(present, _ignore)
        if not is_excluded(in_work_tree(file.path), targets)
    ]
    return ManifestTree(files, copy, named=named)


def _ignore(name: str, why: str | None) -> None:
    """Say nothing of a skipped file in the base, which the user can no longer change."""
