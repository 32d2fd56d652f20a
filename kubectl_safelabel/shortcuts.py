"""Loading our libraries without what we never call, which would take longer than all else in a small run."""

import contextlib
import importlib
import importlib.util
import sys
from types import ModuleType

_METADATA = "importlib.metadata"


def skip_init(*packages: str) -> None:
    """Lets their modules be imported without running `__init__` files that only gather names."""
    for name in packages:
        if name not in sys.modules and (spec := importlib.util.find_spec(name)):
            sys.modules[name] = importlib.util.module_from_spec(spec)


def preload(package: str) -> None:
    """Spares it the search for a version number. If it needs more, the usual import that follows will do."""
    if _METADATA in sys.modules:
        return
    stand_in = sys.modules[_METADATA] = ModuleType(_METADATA)
    vars(stand_in).update(version=lambda _: "unknown", PackageNotFoundError=ModuleNotFoundError)
    with contextlib.suppress(ImportError, AttributeError):
        importlib.import_module(package)
    del sys.modules[_METADATA]
