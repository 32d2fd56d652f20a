"""What the plugin needs from Git."""

import os
import subprocess

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import quoted

# None of the user's hooks, monitors or sparse patterns should act on a temporary copy.
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
)


def export_revision(root: str, revision: str, folder: str) -> None:
    """Write the files of a revision into a new folder, leaving the work tree and its index alone."""
    found = _git(
        root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{tree}}", ok=(0, 1)
    )
    if not found:
        is_shallow = _git(root, "rev-parse", "--is-shallow-repository") == "true"
        message = f"--base {quoted(revision)} is neither a path nor a revision of this"
        if is_shallow:
            fix = "fetch it first, or clone the whole history (fetch-depth: 0 in GitHub Actions)"
            raise ReportedError("bad-base", f"{message} shallow clone", fix)
        raise ReportedError("bad-base", f"{message} repository", "check the name, or fetch it first")
    os.mkdir(folder)
    index = {"GIT_INDEX_FILE": f"{folder}.index", "GIT_LFS_SKIP_SMUDGE": "1"}
    _git(root, "read-tree", found, env=index)
    _git(root, "checkout-index", "--all", f"--prefix={folder}/", env=index)


def _git(root: str, *arguments: str, env: dict[str, str] | None = None, ok: tuple[int, ...] = (0,)) -> str:
    command = ["git", "-C", root, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(
            command,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    except OSError as error:
        message = f"--base with a revision needs git: {error.strerror}"
        raise ReportedError("bad-base", message, "put it on the PATH, or give --base a path") from None
    if done.returncode not in ok:
        cause = done.stderr.strip().partition("\n")[0].removeprefix("fatal: ")
        raise ReportedError(
            "bad-base", f"git could not read the base: {cause}", "repair the clone, or give --base a path"
        )
    return done.stdout.strip()
