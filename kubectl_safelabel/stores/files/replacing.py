"""Replacing files, each atomically, and all or none as far as the file system allows."""

import contextlib
import functools
import os
import stat
import tempfile
import threading
from collections.abc import Callable, Mapping

from kubectl_safelabel.stores.workers import Workers

_RENAMERS = 32  # A rename mostly waits for the disk.


def real_path(name: str) -> str:
    """Many files share a folder, whose links need following only once."""
    folder, file = os.path.split(name)
    return os.path.realpath(name) if os.path.islink(name) else os.path.join(_real_folder(folder), file)


_real_folder = functools.cache(os.path.realpath)


class Draft:
    """The new content, in a file beside the old. That is the one behind any link, which so stays a link."""

    def __init__(self, path: str, original: bytes) -> None:
        self._path, self._original = path, original
        self._draft: str | None = None

    def write_problem(self) -> str | None:
        try:
            mode = os.stat(self._path).st_mode
        except OSError as error:
            return f"the file cannot be reached: {error.strerror}"
        if not stat.S_ISREG(mode):
            return "it is no regular file"
        return None if mode & 0o222 and os.access(self._path, os.W_OK) else "the file is read-only"

    def write(self, content: bytes) -> None:
        old = os.stat(self._path)
        descriptor, self._draft = tempfile.mkstemp(prefix=".safelabel-", dir=os.path.dirname(self._path))
        with open(descriptor, "wb") as file:
            file.write(content)
            new = os.fstat(descriptor)
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            with contextlib.suppress(OSError):  # Only root may give a file away.
                os.chown(self._draft, old.st_uid, old.st_gid)
        os.chmod(self._draft, stat.S_IMODE(old.st_mode))

    def check_unchanged(self) -> None:
        with open(self._path, "rb", buffering=0) as file:
            if file.read() != self._original:
                raise OSError(0, "it has changed since it was read")

    def replace(self) -> None:
        os.replace(str(self._draft), self._path)
        self._draft = None

    def discard(self) -> None:
        if self._draft:
            with contextlib.suppress(OSError):
                os.unlink(self._draft)


def replace_all(
    contents: Mapping[Draft, bytes], stop: threading.Event, partial: bool
) -> dict[Draft, str | None]:
    """For each file that was written None, and for each that failed the cause."""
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
        # From here on nothing stops it, since finishing is nearer to all or nothing.
        renamers = Workers(_RENAMERS, threading.Event(), lambda *_: None)
        renamers.each("Writing", ready, lambda draft: attempt(Draft.replace, draft))
        return dict.fromkeys(ready) | outcomes
    finally:
        for draft in contents:
            draft.discard()
