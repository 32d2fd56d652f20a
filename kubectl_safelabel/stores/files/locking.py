"""The lock that keeps two runs from replacing the same files at once."""

import contextlib
import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path


@contextlib.contextmanager
def locked(folders: Collection[str]) -> Iterator[None]:
    """Wait until no other run is writing in these folders, and keep other runs out during the block.

    The folders' common parent is locked exclusively, and each folder above it is locked in shared mode. So
    two runs exclude each other if one works inside the other's tree, and no lock file is left behind.
    """
    with contextlib.ExitStack() as held:
        if folders and sys.platform != "win32":
            import fcntl

            top = Path(os.path.commonpath(list(folders)))
            for folder in (*reversed(top.parents), top):
                # Some network file systems cannot lock a folder. Each file is still compared before its
                # rename.
                with contextlib.suppress(OSError):
                    held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                    fcntl.flock(descriptor, fcntl.LOCK_EX if folder == top else fcntl.LOCK_SH)
        yield
