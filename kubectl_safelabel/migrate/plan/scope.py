"""What a migration may write."""

from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref


class MigrationScope(NamedTuple):
    """The objects whose labels a migration moves, and those whose selectors it may edit."""

    namespace: str | None  # Where selectors may be edited. None means everywhere.
    targets: frozenset[Ref] | None = None  # Whose labels move. None means every object in the namespace.
    recreates: bool = False  # Whether a workload may be recreated, so that its immutable fields move too.

    def has_labels_of(self, ref: Ref) -> bool:
        """Return True if this object's labels are to move. A recreated target is still a target."""
        if self.targets is None:
            return self.namespace in (None, ref.namespace)
        return ref in self.targets or ref._replace(uid=None) in self.targets

    def has_selectors_of(self, ref: Ref) -> bool:
        """Return True if this object's selectors may be edited."""
        return self.namespace in (None, ref.namespace) or self.has_labels_of(ref)
