"""Detection of maps that look like labels, in objects of unknown kinds."""

from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.kinds.recognition import is_flat_map
from kubectl_safelabel.core.objects import Path

_NAMES = ("matchLabels", "nodeSelector", "podLabels")
_SCHEMAS = ("properties", "openAPIV3Schema")


def lookalikes(value: Any, path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield the path and entries of each flat map whose field name suggests that it holds labels.

    A `labels` field counts only under `metadata`, because Prometheus, for one, has labels of its own.
    """
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for step, member in members:
        if not isinstance(member, dict | list) or step in _SCHEMAS:
            continue
        named = step in _NAMES or (step == "labels" and path[-1:] == ("metadata",))
        if named and isinstance(member, dict) and is_flat_map(member):
            yield (*path, step), {key: label for key, label in member.items() if not _is_dialect(key, label)}
        else:
            yield from lookalikes(member, (*path, step))


def _is_dialect(key: str, value: Any) -> bool:
    """Return True if an entry uses another tool's syntax, and so is not a plain label.

    That covers Cilium's `k8s:app`, policy engines' wildcards, anchors and operators, and a patch's null.
    """
    return value is None or any(char in f"{key}{value}" for char in "*?(|!") or ":" in key
