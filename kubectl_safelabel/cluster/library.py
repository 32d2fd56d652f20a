"""The `kubernetes` package's HTTP client, without the rest of the package.

These packages' `__init__` files load what we never call, which takes longer than all else in a small run.
"""

import importlib.util
import sys

SKIPPED = ("kubernetes", "kubernetes.client", "kubernetes.utils")

for _name in SKIPPED:
    if _name not in sys.modules and (_spec := importlib.util.find_spec(_name)):
        sys.modules[_name] = importlib.util.module_from_spec(_spec)

from kubernetes.client.configuration import Configuration  # noqa: E402
from kubernetes.client.rest import RESTClientObject, should_bypass_proxies  # noqa: E402

__all__ = ["Configuration", "RESTClientObject", "should_bypass_proxies"]
