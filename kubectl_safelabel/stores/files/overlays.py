"""Finding the overlays that read some files, and copying their inputs for a trial build."""

import contextlib
import os
from collections.abc import Callable, Iterable

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.kustomize.kustomizations import Kustomization, Kustomizations
from kubectl_safelabel.manifests.sources import file_source, folders_above
from kubectl_safelabel.manifests.work_tree import git_root


def overlays_near(kustomizations: Kustomizations, paths: Iterable[str]) -> list[Kustomization]:
    """Return the kustomizations that may build one of these files, from the whole of their repository."""
    tops = {top.folder for path in paths if (top := kustomizations.highest_above(path))}
    for root in sorted(set(map(_search_root, tops))):
        kustomizations.search_below(root)
    return [found for found in kustomizations.found if tops and not found.is_component]


def copy_files(files: Iterable[str], root: str, new_content: Callable[[str], bytes | None]) -> None:
    """Copy the files to the same paths below `root`, each with its new content if it has one."""
    for file in files:
        with contextlib.suppress(ReportedError):  # The build will say that the file is missing.
            content = new_content(file) or file_source(file).data()
            os.makedirs(os.path.dirname(root + file), exist_ok=True)
            with open(root + file, "wb") as copy:
                copy.write(content)


def _search_root(folder: str) -> str:
    """Return the folder in which to look for overlays of this one: its repository, if it is in one."""
    if repository := git_root(folder):
        return repository
    here = os.getcwd()
    return (
        here if here in folders_above(folder) and here != os.path.dirname(here) else os.path.dirname(folder)
    )
