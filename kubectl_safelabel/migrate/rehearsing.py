"""Asking the server, with dry runs, whether it would accept each request of a recreate."""

import os
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.labels.special_labels import RECREATING
from kubectl_safelabel.core.objects import Json, dig, labels_at, replaced
from kubectl_safelabel.core.report.errors import Refusal, Stale
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.migrate.plan.recreation import Dependent, Recreation, differ, with_claim_labels
from kubectl_safelabel.migrate.plan.recreation_checks import Objection
from kubectl_safelabel.stores.store import WholeObjects


def server_objections(recreation: Recreation, objects: WholeObjects, manager: str) -> Iterator[Objection]:
    """Yield each reason that the server would not let the workload be deleted and come back as it is."""
    try:
        objects.delete_leaving_dependents(recreation.live, dry_run=True)
        # The field managers are restored by a patch.
        objects.patch(recreation.ref, {"metadata": {"uid": recreation.ref.uid}}, dry_run=True)
    except Refusal as refusal:
        yield Objection(
            f"the server would not let it be deleted and patched: {refusal.finding.message}",
            refusal.finding.suggestion,
        )
    try:
        yield from _of_creating(recreation.to_create(), objects, manager)
    except Refusal as refusal:
        message = refusal.finding.message
        fix = (
            "raise the quota by one for the moment"
            if "exceeded quota" in message
            else refusal.finding.suggestion
        )
        yield Objection(f"the server would not let it be created: {message}", fix)


def _of_creating(body: Json, objects: WholeObjects, manager: str) -> Iterator[Objection]:
    try:
        objects.create(body, manager, dry_run=True)
    except Refusal as refusal:
        if refusal.status != 409:  # The name is found to be taken only after validation and admission.
            raise
    # That answer does not show what admission changes, so the create is rehearsed under a free name too.
    name = f"{body['metadata']['name'][:40].rstrip('.-')}-{os.urandom(4).hex()}"
    stored = objects.create(replaced(body, "metadata.name", name), manager, dry_run=True)
    fields = [f"spec.{name}" for name in body["spec"] | stored["spec"]]
    if changed := [field for field in fields if differ(body, stored, field)]:
        yield Objection(
            f"admission would change {listed(changed)}", "make that change first, or exempt the workload"
        )


def apply_objections(recreation: Recreation, manifest: Json, objects: WholeObjects) -> Iterator[Objection]:
    """Yield the reason that the manifest would still be refused once the workload has been recreated.

    The server is asked about the manifest's spec with the live selector and claim labels in it.
    """
    live = recreation.live
    body = replaced(with_claim_labels(manifest, live), "spec.selector", dig(live, "spec.selector"))
    body = replaced(
        body, TEMPLATE_LABELS, labels_at(manifest, TEMPLATE_LABELS) | labels_at(live, TEMPLATE_LABELS)
    )
    try:
        objects.patch(
            recreation.ref, [{"op": "replace", "path": "/spec", "value": body["spec"]}], dry_run=True
        )
    except Refusal as refusal:
        if refusal.status != 403:  # A missing permission is reported for the recreate itself.
            reason = f"the server would still refuse the manifest: {refusal.finding.message}"
            yield Objection(reason, "--recreate changes only the selector and the labels of claim templates")


def refusal_to_patch(dependent: Dependent, objects: WholeObjects) -> Refusal | None:
    """Return the server's refusal to let an object that a workload owns be patched, or None."""
    try:
        objects.patch(dependent.ref, {"metadata": {"annotations": {RECREATING: ""}}}, dry_run=True)
    except Stale:  # It has gone.
        return None
    except Refusal as refusal:
        return refusal
    return None
