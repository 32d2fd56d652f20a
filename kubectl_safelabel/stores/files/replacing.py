"""Replacement of files: each file atomically, and all or none as far as the file system allows."""

import contextlib
import functools
import os
import re
import shutil
import stat
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping

from kubectl_safelabel.stores.files.locking import locked
from kubectl_safelabel.stores.workers import Workers

_THREADS = 32  # Syncing and renaming mostly wait for the disk.
_DRAFT_PREFIX = ".safelabel-"
_DRAFT_NAME = re.compile(rf"{re.escape(_DRAFT_PREFIX)}\w{{8}}")


class Draft:
    """A file's new content, held in a temporary file beside the original until it replaces the original.

    `path` must have its symlinks resolved, so that a link's target is replaced and the link stays a link.
    """

    def __init__(self, path: str, original: bytes) -> None:
        self._path, self._original = path, original
        self.folder = os.path.dirname(path)
        self._draft: str | None = None

    def write_problem(self) -> str | None:
        """Return the reason that the file cannot be replaced, or None."""
        try:
            mode = os.stat(self._path).st_mode
        except OSError as error:
            return f"the file cannot be reached: {error.strerror}"
        if not stat.S_ISREG(mode):
            return "this is not a regular file"
        return None if mode & 0o222 and os.access(self._path, os.W_OK) else "the file is read-only"

    def is_hard_linked(self) -> bool:
        """Return True if the file has another name, which would keep the old content."""
        return os.path.exists(self._path) and os.stat(self._path).st_nlink > 1

    def write(self, content: bytes) -> None:
        """Write the temporary file, with the original's mode, ACL, attributes and, if permitted, owner."""
        old = os.stat(self._path)
        descriptor, self._draft = tempfile.mkstemp(prefix=_DRAFT_PREFIX, dir=self.folder)
        with open(descriptor, "wb") as file:
            new = os.fstat(descriptor)
            if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                with contextlib.suppress(OSError):  # Only root may change a file's owner.
                    os.chown(self._draft, old.st_uid, old.st_gid)
            shutil.copystat(self._path, self._draft)  # This comes first, so that writing sets a new time.
            file.write(content)

    def sync(self) -> None:
        """Wait until the temporary file is on the disk, so that a crash cannot leave an empty manifest."""
        with open(str(self._draft), "r+b", buffering=0) as file:
            os.fsync(file.fileno())

    def check_unchanged(self) -> None:
        """Raise OSError if the original file has changed since it was read."""
        with open(self._path, "rb", buffering=0) as file:
            if file.read() != self._original:
                raise OSError(0, "it has changed since it was read")

    def replace(self) -> None:
        """Rename the temporary file over the original."""
        os.replace(str(self._draft), self._path)
        self._draft = None

    def discard(self) -> None:
        """Delete the temporary file, if there still is one."""
        if self._draft:
            with contextlib.suppress(OSError):
                os.unlink(self._draft)


def replace_all(
    contents: Mapping[Draft, bytes], stop: threading.Event, partial: bool
) -> dict[Draft, str | None]:
    """Replace the files, and return None for each draft that was written and the cause for each failure.

    Unless `partial` is true, a failure before the renames sets `stop`. If `stop` is set by then, no file is
    replaced, and the drafts that did not fail are absent from the result.
    """
    outcomes: dict[Draft, str | None] = {}

    def attempt(step: Callable[[Draft], None], draft: Draft) -> None:
        try:
            step(draft)
        except OSError as error:
            outcomes[draft] = str(error.strerror)
            if not partial:
                stop.set()

    def each(step: Callable[[Draft], None], threads: int, until: threading.Event = stop) -> list[Draft]:
        sound = [draft for draft in contents if draft not in outcomes]
        Workers(threads, until, lambda *_: None).each("Writing", sound, functools.partial(attempt, step))
        return sound

    with locked({draft.folder for draft in contents}):
        try:
            each(lambda draft: draft.write(contents[draft]), 0)
            each(Draft.sync, _THREADS)
            each(Draft.check_unchanged, 0)
            # The renames ignore `stop`, because finishing them comes closer to all or nothing.
            renamed = [] if stop.is_set() else each(Draft.replace, _THREADS, threading.Event())
            return dict.fromkeys(renamed) | outcomes
        finally:
            for draft in contents:
                draft.discard()


def remove_abandoned_drafts(folders: Iterable[str]) -> None:
    """Delete the temporary files that a killed run left in these folders."""
    for folder in folders:
        with contextlib.suppress(OSError):
            if names := list(filter(_DRAFT_NAME.fullmatch, os.listdir(folder))):
                with locked({folder}):  # A run that is still alive holds the lock until its drafts are gone.
                    for name in set(names).intersection(os.listdir(folder)):
                        os.unlink(os.path.join(folder, name))
