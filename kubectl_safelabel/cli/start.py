"""The entry point, which sets up the process before the rest is loaded."""

import gc
import os
import signal
import sys


def entry_point() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback, until the run has handlers of its own.
    gc.disable()  # A run makes many objects and next to no cycles, so searching for those only takes time.
    from kubectl_safelabel.cli.main import main

    # All output is flushed. A normal exit would only spend time, and trip over a closed pipe.
    os._exit(main(sys.argv[1:]))
