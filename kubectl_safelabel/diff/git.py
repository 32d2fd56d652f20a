"""What the plugin needs from Git."""

import contextlib
import os
import shutil
import subprocess

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import quoted
from kubectl_safelabel.manifests.work_tree import is_inside

# None of the user's hooks, monitors or sparse patterns should act on a temporary copy.
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
)
_SUBMODULE_MODE = "160000"


def find_revision(root: str, base: str) -> str:
    """Return the hash of the tree or commit that `--base` names. `A...` and `A...B` name a merge base."""
    left, dots, right = base.partition("...")
    wanted = [f"{name or 'HEAD'}^{{commit}}" for name in (left, right)] if dots else [f"{base}^{{tree}}"]
    found = [
        _git(root, "rev-parse", "-q", "--verify", "--end-of-options", name, ok=(0, 1)) for name in wanted
    ]
    if not all(found):
        message, fix = "is neither a path nor a revision of this", "check the name, or fetch it first"
    elif revision := _git(root, "merge-base", *found, ok=(0, 1)) if dots else found[0]:
        return revision
    else:
        message, fix = "has no merge base in this", "name a branch that shares history with this one"
    is_shallow = _git(root, "rev-parse", "--is-shallow-repository") == "true"
    if is_shallow:
        fix = "fetch it first, or clone the whole history (fetch-depth: 0 in GitHub Actions)"
    place = "shallow clone" if is_shallow else "repository"
    raise ReportedError("bad-base", f"--base {quoted(base)} {message} {place}", fix)


def export_revision(root: str, revision: str, folder: str) -> None:
    """Write the files of a revision into a new folder, apart from those that a sparse checkout lacks."""
    os.mkdir(folder)
    index = {"GIT_INDEX_FILE": f"{folder}.index", "GIT_LFS_SKIP_SMUDGE": "1"}
    _git(root, "read-tree", revision, env=index)
    if absent := _not_checked_out(root):
        _git(root, "update-index", "--force-remove", "-z", "--stdin", env=index, stdin="\0".join(absent))
    _git(root, "checkout-index", "--all", f"--prefix={folder}/", env=index)
    # A submodule's earlier commit may never have been fetched, so it counts as it is now.
    entries = (line.partition("\t") for line in _paths(root, "ls-files", "--stage", env=index))
    for path in (path for details, _, path in entries if details.startswith(_SUBMODULE_MODE)):
        source, target = os.path.join(root, path), os.path.join(folder, path)
        if os.path.isdir(source) and is_inside(source, root) and is_inside(target, folder):
            without_git = shutil.ignore_patterns(".git")
            with contextlib.suppress(OSError):
                shutil.copytree(source, target, symlinks=True, ignore=without_git, dirs_exist_ok=True)


def changed_paths(root: str, revision: str, scratch: str) -> set[str]:
    """Return the path from `root` of each file in the work tree that differs from a revision."""
    # `git diff` refreshes the index, so it gets a copy.
    index = {"GIT_INDEX_FILE": os.path.join(scratch, "work.index")}
    with contextlib.suppress(FileNotFoundError):
        original = os.path.join(root, _git(root, "rev-parse", "--git-path", "index"))
        shutil.copy2(original, index["GIT_INDEX_FILE"])
    changed = _paths(root, "diff", "--name-only", "--no-renames", "--no-relative", revision, "--", env=index)
    untracked = _paths(root, "ls-files", "--others", "--exclude-standard")
    return {*changed, *untracked}.difference(_not_checked_out(root))


def ignored_paths(root: str) -> list[str]:
    """Return the path from `root` of each file, or whole folder, that Git ignores."""
    return _paths(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")


def is_ignored(root: str, path: str) -> bool:
    """Return True if Git would ignore a file at this path. It need not exist."""
    # The exit code is 128 for a path inside a submodule or beyond a link.
    return bool(_git(root, "check-ignore", "--", path, ok=(0, 1, 128)))


def files_matching(root: str, pattern: str, *kinds: str) -> list[str]:
    """Return the path from `root` of each file of these kinds, such as `--others`, that fits a glob."""
    return _paths(root, "ls-files", *kinds, "--", pattern)


def _not_checked_out(root: str) -> list[str]:
    skipped = (line[2:] for line in _paths(root, "ls-files", "-t") if line.startswith("S "))
    return [path for path in skipped if not os.path.lexists(os.path.join(root, path))]


def _paths(root: str, command: str, *arguments: str, env: dict[str, str] | None = None) -> list[str]:
    listing = _git(root, command, "-z", *arguments, env=env)
    return [os.path.normpath(path) for path in listing.split("\0") if path]


def _git(
    root: str, *arguments: str, env: dict[str, str] | None = None, stdin: str = "", ok: tuple[int, ...] = (0,)
) -> str:
    command = ["git", "-C", root, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = subprocess.run(
            command,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            errors="surrogateescape",
        )
    except OSError as error:
        message = f"--base with a revision needs git: {error.strerror}"
        raise ReportedError("bad-base", message, "put it on the PATH, or give --base a path") from None
    if done.returncode not in ok:
        cause = done.stderr.strip().partition("\n")[0].removeprefix("fatal: ")
        raise ReportedError(
            "bad-base", f"git could not read the base: {cause}", "repair the clone, or give --base a path"
        )
    return done.stdout.removesuffix("\n")
