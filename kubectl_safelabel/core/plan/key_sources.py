"""The fields of source files that name a label key, and the fields of deployed objects that they write."""

from typing import NamedTuple

from kubectl_safelabel.core.kinds.recognition import KUSTOMIZE
from kubectl_safelabel.core.objects import VALUES, Json, Labels, Ref


class DeployedField(NamedTuple):
    """A label map or a selector's field, in an object as it is deployed: built, or as it is written."""

    ref: Ref
    field: str

    @classmethod
    def of(cls, body: Json, field: str) -> "DeployedField":
        """Return a field of this object. The values of an expression count as the field of its key."""
        return cls(Ref.of(body), field.removesuffix(VALUES) + ".key" if field.endswith(VALUES) else field)

    def __str__(self) -> str:
        return f"{self.field} of {self.ref}"


class KeySource(NamedTuple):
    """A field of a manifest, a patch or a kustomization that names the key."""

    body: Json  # The manifest, or what represents a document of kustomize's configuration.
    field: str
    labels: Labels  # The keys that move, each with its value, or with "" if the field gives none.
    for_parts: frozenset[str]  # What the field's name says that it is about, in the words of --for.
    only_reads: bool = False  # Whether kustomize only looks the key up here, as in a patch's `labelSelector`.
    writes: frozenset[DeployedField] = frozenset()  # Where it sets or removes the key, even if overridden.

    @property
    def ref(self) -> Ref:
        return Ref.of(self.body)

    @property
    def configures_kustomize(self) -> bool:
        return self.ref.group == KUSTOMIZE
