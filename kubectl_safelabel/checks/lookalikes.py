"""What looks like labels in a kind that we do not know."""

from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.objects import Path

_NAMES = ("matchLabels", "nodeSelector", "podLabels")
_SCHEMAS = ("properties", "openAPIV3Schema")


def lookalikes(value: Any, path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Flat maps under a telling name. A bare `labels` tells nothing: Prometheus has its own."""
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for step, member in members:
        if not isinstance(member, dict | list) or step in _SCHEMAS:
            continue
        named = step in _NAMES or (step == "labels" and path[-1:] == ("metadata",))
        if (
            named
            and isinstance(member, dict)
            and not any(isinstance(v, dict | list) for v in member.values())
        ):
            yield (*path, step), {key: label for key, label in member.items() if not _is_dialect(key, label)}
        else:
            yield from lookalikes(member, (*path, step))


def _is_dialect(key: str, value: Any) -> bool:
    """Cilium's `k8s:app`; the wildcards, anchors and operators of policy engines; a patch's null."""
    return value is None or any(char in f"{key}{value}" for char in "*?(|!") or ":" in key
