"""Running a program on untrusted input, with limits on its time and output, and with no network."""

import contextlib
import ctypes
import os
import platform
import shutil
import signal
import struct
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

MOST_SECONDS = 120.0
MOST_BYTES = 64 * 2**20
_MOST_ERROR_BYTES = 2**16
# Git may use no protocol, and any other download goes to a proxy that cannot exist.
OFFLINE = {
    "GIT_ALLOW_PROTOCOL": "none",
    **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), "http://127.0.0.1:0"),
    **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
}
_SOCKET_CALLS = {"x86_64": 41, "aarch64": 198}


class Ran(NamedTuple):
    """What a program printed. Its errors may quote secrets, so they are matched and never shown."""

    code: int
    output: bytes
    errors: str
    exceeded: str | None = None  # The limit at which it was stopped, as a phrase.


def run_limited(command: Sequence[str] | str, env: Mapping[str, str], folder: str | None = None) -> Ran:
    """Run a program, or a shell's command line, and stop it and its children if it exceeds a limit."""
    process = subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    exceeded, errors = list[str](), bytearray()

    def stop(limit: str) -> None:
        exceeded.append(limit)
        with contextlib.suppress(OSError):
            process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)

    def keep_end_of(stream: IO[bytes]) -> None:
        while chunk := stream.read(_MOST_ERROR_BYTES):
            errors[:] = (errors + chunk)[-_MOST_ERROR_BYTES:]

    timer = threading.Timer(MOST_SECONDS, stop, [f"it ran for more than {MOST_SECONDS:g} s"])
    reader = threading.Thread(target=keep_end_of, args=[process.stderr], daemon=True)
    timer.daemon = True
    timer.start()
    reader.start()
    try:
        assert process.stdout
        output = bytearray()
        while len(output) <= MOST_BYTES and (chunk := process.stdout.read(2**16)):
            output += chunk
        if len(output) > MOST_BYTES:
            stop(f"it printed more than {MOST_BYTES // 2**20} MiB")
        code = process.wait()
    except BaseException:  # In a session of its own, the program does not get the user's Ctrl-C.
        stop("it was interrupted")
        raise
    finally:
        timer.cancel()
    reader.join(1)
    return Ran(code, bytes(output), errors.decode(errors="replace"), next(iter(exceeded), None))


def forbid_sockets() -> None:
    """On Linux, keep this thread, and every program that it starts, from opening a socket.

    Go programs bypass a proxy for addresses on this machine, so `OFFLINE` alone leaves those open.
    """
    call = _SOCKET_CALLS.get(platform.machine()) if sys.platform == "linux" else None
    # A snap starts through a setuid helper, which such a filter would disable.
    programs = filter(None, map(shutil.which, ("kubectl", "oc", "helm")))
    if not call or any(os.path.basename(os.path.realpath(program)) == "snap" for program in programs):
        return
    load, if_equal, give, refuse, allow = 0x20, 0x15, 0x06, 0x00050001, 0x7FFF0000
    steps = [(load, 0, 0, 0), (if_equal, 0, 1, call), (give, 0, 0, refuse), (give, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    seccomp_filter = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
    set_no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    prctl(set_no_new_privileges, ctypes.c_ulong(1), zero, zero, zero)
    prctl(set_seccomp, ctypes.c_ulong(filter_mode), seccomp_filter, zero, zero)
