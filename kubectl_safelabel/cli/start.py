"""The entry point, which sets up the process before the rest is loaded."""

import gc
import os
import signal
import sys

# Imports and plans make many objects and little garbage. By default, Python would search them over and over.
_GC_THRESHOLD = 500_000


def entry_point() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback, until the run has handlers of its own.
    gc.set_threshold(_GC_THRESHOLD)
    from kubectl_safelabel.cli.main import main

    # All output is flushed. A normal exit would only spend time, and trip over a closed pipe.
    os._exit(main(sys.argv[1:]))
