"""Replacement of files: each file atomically, and all or none as far as the file system allows."""

import contextlib
import os
import stat
import tempfile
import threading
from collections.abc import Callable, Mapping

from kubectl_safelabel.stores.workers import Workers

_RENAMERS = 32  # A rename mostly waits for the disk.


class Draft:
    """A file's new content, held in a temporary file beside the original until it replaces the original.

    `path` must have its symlinks resolved, so that a link's target is replaced and the link stays a link.
    """

    def __init__(self, path: str, original: bytes) -> None:
        self._path, self._original = path, original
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

    def write(self, content: bytes) -> None:
        """Write the temporary file, with the original's mode and, if permitted, its owner."""
        old = os.stat(self._path)
        descriptor, self._draft = tempfile.mkstemp(prefix=".safelabel-", dir=os.path.dirname(self._path))
        with open(descriptor, "wb") as file:
            file.write(content)
            new = os.fstat(descriptor)
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            with contextlib.suppress(OSError):  # Only root may change a file's owner.
                os.chown(self._draft, old.st_uid, old.st_gid)
        os.chmod(self._draft, stat.S_IMODE(old.st_mode))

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

    try:
        for step in (lambda draft: draft.write(contents[draft]), Draft.check_unchanged):
            for draft in contents:
                if draft not in outcomes and not stop.is_set():
                    attempt(step, draft)
        ready = [] if stop.is_set() else [draft for draft in contents if draft not in outcomes]
        # The renames ignore `stop`, because finishing them comes closer to all or nothing.
        renamers = Workers(_RENAMERS, threading.Event(), lambda *_: None)
        renamers.each("Writing", ready, lambda draft: attempt(Draft.replace, draft))
        return dict.fromkeys(ready) | outcomes
    finally:
        for draft in contents:
            draft.discard()
