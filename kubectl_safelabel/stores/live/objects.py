"""Deleting and creating whole objects, which only `--recreate` does."""

from typing import NamedTuple

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.core.objects import Json, Ref, version_of


class LiveObjects(NamedTuple):
    """The implementation of `WholeObjects` for a live cluster."""

    cluster: Cluster
    manager: str

    def get(self, ref: Ref, whole: bool = True) -> Json | None:
        return self.cluster.get_as_stored(ref, whole)

    def create(self, body: Json, manager: str, dry_run: bool = False) -> Json:
        return self.cluster.send("POST", Ref.of(body), body, fieldManager=manager, dryRun="All" * dry_run)

    def delete_leaving_dependents(self, body: Json, dry_run: bool = False) -> None:
        ref = Ref.of(body)
        options = {
            "propagationPolicy": "Orphan",
            "preconditions": {"uid": ref.uid, "resourceVersion": None if dry_run else version_of(body)},
            "dryRun": ["All"] * dry_run,
        }
        # The server reads the query only if there is no body, so this holds even if a proxy drops the body.
        self.cluster.send("DELETE", ref, options, propagationPolicy="Orphan", dryRun="All" * dry_run)

    def patch(self, ref: Ref, patch: Json | list[Json], dry_run: bool = False) -> Json:
        return self.cluster.send("PATCH", ref, patch, fieldManager=self.manager, dryRun="All" * dry_run)
