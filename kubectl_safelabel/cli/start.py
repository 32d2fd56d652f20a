"""The entry point. It sets up the process before the rest is loaded, and is the only place that exits."""

import gc
import os
import signal
import sys
from typing import NoReturn

from kubectl_safelabel.shortcuts import postponing


def entry_point() -> NoReturn:
    """Run the plugin on `sys.argv`, and exit the process with its exit code."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C prints no traceback before the run handles it.
    gc.disable()  # A run makes many objects and next to no cycles, so searching for cycles only takes time.
    sys.setswitchinterval(0.001)  # A reply need not wait long while the main thread imports modules.
    with postponing("inspect"):
        from kubectl_safelabel.cli.main import main

    code = main(sys.argv[1:])
    if _is_being_measured():
        sys.exit(code)
    # All output is flushed. A normal exit would only spend time, and trip over a closed pipe.
    os._exit(code)


def _is_being_measured() -> bool:
    """Return True under a profiler, a debugger or coverage, which write their results at a normal exit."""
    return bool(sys.gettrace() or sys.getprofile() or sys.modules.keys() & {"cProfile", "coverage"})
