"""Importing the few modules of the `kubernetes` package that we use, without the rest of that package.

Its `__init__` files import every API model, which takes longer than all the rest of a small run.
"""

import importlib.util
import sys
from collections.abc import Sequence


def import_skipping_init(module: str, packages: Sequence[str]) -> None:
    """Import a module without running the `__init__` files of these packages, which only gather names.

    If the module cannot do without them, leave nothing imported, so that a plain `import` starts afresh.
    """
    root = module.partition(".")[0]
    if root in sys.modules:
        return
    try:
        for name in packages:
            if spec := importlib.util.find_spec(name):
                sys.modules[name] = importlib.util.module_from_spec(spec)
        __import__(module)  # Unlike importlib, this shows in `python -X importtime`.
    except (ImportError, AttributeError):
        for name in [name for name in sys.modules if name.partition(".")[0] == root]:
            del sys.modules[name]
