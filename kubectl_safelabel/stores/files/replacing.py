"""Replacing files, each atomically, and all or none as far as the file system allows."""

import contextlib
import os
import stat
import tempfile


class Draft:
    """The new content, in a file beside the old. A symbolic link is followed, and so stays a link."""

    def __init__(self, name: str, original: bytes) -> None:
        self._path, self._original = os.path.realpath(name), original
        self._draft: str | None = None

    def objection(self) -> str | None:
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
        with contextlib.suppress(OSError, AttributeError):  # Only root may give a file away.
            os.chown(self._draft, old.st_uid, old.st_gid)
        os.chmod(self._draft, stat.S_IMODE(old.st_mode))

    def check_unchanged(self) -> None:
        with open(self._path, "rb") as file:
            if file.read() != self._original:
                raise OSError(0, "it has changed since it was read")

    def replace(self) -> None:
        os.replace(str(self._draft), self._path)
        self._draft = None

    def discard(self) -> None:
        if self._draft:
            with contextlib.suppress(OSError):
                os.unlink(self._draft)
