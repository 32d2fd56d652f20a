"""The lists of objects that the rules draw on.

A rule simply asks for a list. One that has not been read comes back empty and is noted as wanted, so the
caller can read all that is wanted at once and run the rules again. What no rule asks for is never read.
"""

from typing import NamedTuple

from kubectl_safelabel.core.kinds.table import Kind
from kubectl_safelabel.core.objects import Json


class Need(NamedTuple):
    kind: Kind
    namespace: str | None = None
    field_selector: str | None = None


class World:
    def __init__(self) -> None:
        self.lists: dict[Need, list[Json]] = {}
        self.unread: dict[Need, str] = {}  # Why each could not be read.
        self._asked: dict[Need, None] = {}  # A set that keeps its order.

    def all(self, kind: Kind, namespace: str | None = None, field_selector: str | None = None) -> list[Json]:
        need = Need(kind, namespace, field_selector)
        self._asked[need] = None
        return self.lists.get(need, [])

    @property
    def wanted(self) -> list[Need]:
        return [need for need in self._asked if need not in self.lists]
