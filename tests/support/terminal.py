"""Running the command on a pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import termios

from tests.support.kube import Done


def on_terminal(shell, words, prompt=None, answer="", columns=200, **streams):
    """Types `answer` once `prompt` has appeared. All that the terminal showed is in `out`."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
    process = shell.start(words, **dict.fromkeys(("stdin", "stdout", "stderr"), theirs) | streams)
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError):  # Linux's way of saying that the other end has closed.
        while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 4096)):
            screen += chunk
            if prompt and prompt.encode() in screen:
                os.write(ours, answer.encode())
                prompt = None
    os.close(ours)
    assert b"Traceback" not in screen, screen
    return Done(process.wait(60), screen.decode().replace("\r\n", "\n"), "")
