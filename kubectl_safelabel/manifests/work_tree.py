"""Where a file is in its Git work tree."""

import os

from kubectl_safelabel.manifests.sources import folders_above, real_path


def git_root(path: str) -> str | None:
    """Return the top folder of the Git work tree that holds this absolute path, or None."""
    folders = (path, *folders_above(path))
    return next((folder for folder in folders if os.path.exists(os.path.join(folder, ".git"))), None)


def in_repository(file: str) -> str | None:
    """Return a file's path from the top of its work tree, or from here. Return None if it is no file."""
    path = os.path.abspath(file)
    return os.path.relpath(path, git_root(path) or os.getcwd()) if os.path.isfile(path) else None


def is_inside(path: str, folder: str) -> bool:
    """Return True if the path is in the folder, once the links in both have been followed."""
    return (real_path(path) + os.sep).startswith(real_path(folder).rstrip(os.sep) + os.sep)
