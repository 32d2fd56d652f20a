"""The rule for claims whose selector keeps them from ever being bound."""

from collections.abc import Iterator

from kubectl_safelabel.checks.neighbours import Neighbours
from kubectl_safelabel.core.labels.special_labels import DEFAULT_CLASS
from kubectl_safelabel.core.objects import Ref, controller_of, dig, labels_at
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ListRequest
from kubectl_safelabel.core.text import quoted

_VOLUME = "PersistentVolume"
_CLASS = "StorageClass.storage.k8s.io"


def unbindable_claims(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning for each claim that selects volumes, while its default storage class has none for it.

    The server gives that class to a claim that names none, and no volume is provisioned for a selector.
    """
    cache = neighbours.cache
    if _CLASS not in cache.types:
        return
    for claim in neighbours.selections(fields=lambda field: field.selects == _VOLUME):
        if not claim.selector.requirements or controller_of(claim.body):
            continue
        classes = cache.all(_CLASS, whole=False)
        defaults = [
            Ref.of(body).name
            for body in classes
            if labels_at(body, "metadata.annotations").get(DEFAULT_CLASS) == "true"
        ]
        if not defaults or claim.holder.get("storageClassName") not in (None, *defaults):
            continue
        is_served = any(
            dig(volume, "spec.storageClassName") in defaults and claim.selector.matches(labels_at(volume))
            for volume in cache.all(_VOLUME)
        )
        if not (is_served or ListRequest(_VOLUME) in cache.unread):
            text = (
                f"{claim.field} matches no volume of the default storage class {quoted(defaults[0])},"
                " and none is provisioned for a claim with a selector, so the claim is never bound"
            )
            fix = 'give it the volume\'s storageClassName, or "" if that has none'
            yield Effect(Severity.WARNING, "volume-placement", [claim.entry()], text, suggestion=fix)
