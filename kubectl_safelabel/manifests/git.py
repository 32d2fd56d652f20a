"""What the plugin needs from Git."""

import os

from kubectl_safelabel.manifests.sources import folders_above


def git_root(path: str) -> str | None:
    """Return the top folder of the Git work tree that holds this absolute path, or None."""
    folders = (path, *folders_above(path))
    return next((folder for folder in folders if os.path.exists(os.path.join(folder, ".git"))), None)
