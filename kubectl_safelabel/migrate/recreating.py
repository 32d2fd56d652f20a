"""Recreating workloads: checking all of them, and then deleting and creating one at a time."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Sequence

from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Json, Ref, uid_of
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.errors import Refusal, ReportedError
from kubectl_safelabel.core.report.findings import Entry, Severity, about
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row, State
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.migrate import rehearsing
from kubectl_safelabel.migrate.person import Person
from kubectl_safelabel.migrate.plan.recreation import REVISION, Dependent, Recreation, as_dependent, mark_of
from kubectl_safelabel.migrate.plan.recreation_checks import Neighbours, Objection, objections, rivals_now
from kubectl_safelabel.migrate.plan.rollouts import is_observed, is_rolled_out
from kubectl_safelabel.migrate.replacing import NotDeleted, Replacement
from kubectl_safelabel.migrate.saved_workloads import SavedWorkload, exclusively
from kubectl_safelabel.migrate.waiting import wait_for
from kubectl_safelabel.stores.store import ClusterStore, with_lists
from kubectl_safelabel.stores.workers import Workers
from kubectl_safelabel.workflows.edit import recorded


class RecreateRun:
    """The recreation of some workloads. Its rows are added to the report."""

    def __init__(
        self,
        recreations: Sequence[Recreation],
        store: ClusterStore,
        options: Options,
        report: Report,
        person: Person,
    ) -> None:
        self._store, self._options, self._report, self._person = store, options, report, person
        self.recreations = {recreation.ref: recreation for recreation in recreations}
        self.rows = {ref: recreation.rows() for ref, recreation in self.recreations.items()}
        report.rows += (row for rows in self.rows.values() for row in rows)
        self._dependents: dict[Ref, list[Dependent]] = {}
        self._owned: dict[Ref, list[Json]] = {}
        self.pods: dict[Ref, list[Json]] = {}

    def as_part_of(self, move: KeyMove) -> None:
        """Mark the rows as those of a rename, so that `--undo` can name the migration that goes back."""
        back = move.reversed()
        for row in (row for rows in self.rows.values() for row in rows):
            row.moved = move.of_key(row.key if move.covers(row.key) else str(back.new_key(row.key)))

    def check(self, is_last: bool, more: Callable[[Recreation], Iterable[Objection]] = lambda _: ()) -> bool:
        """Read the workloads afresh, report every objection, and return True if there is none.

        `is_last` says that the deletes come next. `more` yields further objections from the server.
        """
        found: dict[Ref, list[Objection]] = {ref: [] for ref in self.recreations}
        workers = Workers(self._options.concurrency, self._report.stop, self._person.show_progress)

        def read_again(refs: Iterable[Ref]) -> None:
            workers.each("Reading", list(refs), lambda ref: found[ref].extend(self._read_again(ref)))

        read_again(found)
        if is_last and (late := self._unobserved([ref for ref in found if not found[ref]])):
            deadline = time.monotonic() + self._options.timeout
            wait_for(late, self._store, deadline, self._report.stop, self._person)
            read_again(map(Ref.of, late))
        neighbours = self._neighbours()

        def check_one(ref: Ref) -> None:
            recreation, near = self.recreations[ref], neighbours[ref.namespace]
            found[ref] += objections(recreation, near, self._options, is_last)
            self.pods[ref], self._owned[ref] = near.pods_of(recreation.live), near.owned_by(recreation.live)
            self._dependents[ref] = [
                as_dependent(recreation, body) for body in near.owned_by(recreation.live)
            ]
            if self._options.dry_run != "client" and not found[ref]:
                found[ref] += rehearsing.server_objections(
                    recreation, self._store.whole_objects, self._options.field_manager
                )
                found[ref] += [*more(recreation), *self._objections_to_patching(ref)]

        workers.each("Rehearsing", [ref for ref in found if not found[ref]], check_one)
        self._refuse(found)
        return self._report.may_go_on(partial=False)

    def write(self) -> None:
        """Recreate the workloads that have passed the last check, and stop at the first failure."""
        report, done = self._report, list[Entry]()
        report.is_writing = True
        with recorded(report) if self._options.history else contextlib.nullcontext(), report.catching():
            try:
                for ref in self.recreations:
                    self._person.show_progress("Recreating", len(done), len(self.recreations))
                    with exclusively():
                        if report.stop.is_set() or (done and self._has_new_rival(ref)):
                            break
                        done.append(Entry(self._recreate(ref)))
            finally:
                self.warn_of_old_manifests(done)

    def settle(self) -> None:
        """Give the rows the results that a real run would."""
        for row in (row for rows in self.rows.values() for row in rows):
            row.settle(row.requested)
        self.warn_of_old_manifests(list(map(Entry, self.recreations)))

    def warn_of_old_manifests(self, entries: Sequence[Entry]) -> None:
        if entries:
            text = "after the recreate, the server refuses the old manifest, and a rollback to it"
            self._report.add([about(entries, self._report.home, Severity.WARNING, "recreated", text)])

    def _has_new_rival(self, ref: Ref) -> bool:
        """Return True, and say so, if a controller that would adopt its pods has appeared during the run."""
        cache, recreation = ObjectCache(needs_schemas=False), self.recreations[ref]
        found = with_lists(
            cache, self._store, self._report.stop, lambda: rivals_now(recreation, self._owned[ref], cache)
        )
        self._refuse({ref: found})
        return bool(found)

    def _recreate(self, ref: Ref) -> Ref:
        saved = SavedWorkload(
            self._store.server,
            self.recreations[ref],
            self._dependents[ref],
            mark_of(ref, os.urandom(4).hex()),
        )
        replacement, rows = Replacement(saved, self._store.whole_objects, self._options), self.rows[ref]
        for row in rows:
            row.state = State.SENT
        try:
            replacement.start()
        except NotDeleted:
            for row in rows:
                row.state = State.PLANNED
                row.refuse(NotWritten(Result.FAILED, "the workload was not deleted"))
            raise
        present = replacement.create()
        if not replacement.is_as_saved(present):
            message = f"someone else has created {ref} meanwhile, and that object is left as it is"
            raise ReportedError(
                "stuck", message, f"compare it with {saved.file}, and run the same command again"
            )
        settle_rows(self._report.rows, saved.recreation, present)
        replacement.finish(present)
        return Ref.of(present)

    def _read_again(self, ref: Ref) -> Iterable[Objection]:
        try:
            live = self._store.whole_objects.get(ref)
        except Refusal as refusal:
            return [Objection(refusal.finding.message, refusal.finding.suggestion)]
        if not live or uid_of(live) != ref.uid:
            return [Objection("someone else has deleted it meanwhile", "run the same command again")]
        self.recreations[ref] = self.recreations[ref]._replace(live=live)
        return []

    def _unobserved(self, refs: list[Ref]) -> list[Json]:
        """Return the workloads whose status does not yet show an edit that starts no rollout."""
        workloads = (self.recreations[ref].live for ref in refs)
        return [
            body for body in workloads if not (rolls_out(body) or is_observed(body) or is_rolled_out(body))
        ]

    def _neighbours(self) -> dict[str | None, Neighbours]:
        cache, planned = ObjectCache(), dict[str | None, list[Recreation]]()
        for ref, recreation in self.recreations.items():
            planned.setdefault(ref.namespace, []).append(recreation)
        neighbours = with_lists(
            cache,
            self._store,
            self._report.stop,
            lambda: {namespace: Neighbours(namespace, alike, cache) for namespace, alike in planned.items()},
        )
        self._report.add(cache.gaps())
        return neighbours

    def _objections_to_patching(self, ref: Ref) -> Iterable[Objection]:
        """Yield an objection if something that the workload owns could not be marked or handed back."""
        for type_, sample in {dependent.ref.type: dependent for dependent in self._dependents[ref]}.items():
            if not (refusal := rehearsing.refusal_to_patch(sample, self._store.whole_objects)):
                continue
            if type_ != REVISION:
                yield Objection(
                    f"it owns {sample.ref}, which cannot be patched: {refusal.finding.message}",
                    refusal.finding.suggestion,
                )
                continue
            # The `edit` role does not grant this, and the pods do not depend on it.
            revisions = [dependent for dependent in self._dependents[ref] if dependent.ref.type == REVISION]
            self._dependents[ref] = [
                dependent for dependent in self._dependents[ref] if dependent not in revisions
            ]
            if not any(dependent.is_adopted for dependent in self._dependents[ref]):
                reason = "it has no pod, and its revisions cannot be marked in case the run is cut short"
                yield Objection(reason, "scale it up, or ask for the right to patch ControllerRevisions")
            elif self.recreations[ref].template_edits or any(revision.labels for revision in revisions):
                text = "it loses its older revisions, since you may not patch ControllerRevisions"
                self._report.add([about([Entry(ref)], ref.namespace, Severity.WARNING, "recreated", text)])

    def _refuse(self, found: dict[Ref, list[Objection]]) -> None:
        alike: dict[Objection, list[Entry]] = {}
        for ref, against in found.items():
            for objection in against:
                alike.setdefault(objection, []).append(Entry(ref, "spec.selector"))
            if against:
                for row in self.rows[ref]:
                    row.refuse(NotWritten(Result.REJECTED, against[0].reason))
        home = self._report.home
        self._report.add(
            about(entries, home, Severity.ERROR, code, f"not recreated, because {reason}", fix)
            for (reason, fix, code), entries in alike.items()
        )


def settle_rows(rows: Iterable[Row], recreation: Recreation, present: Json) -> None:
    """Point a workload's rows at the object that now has its name, and settle those that were sent."""
    stored = {(row.field, row.key): row.requested for row in recreation._replace(wanted=present).rows()}
    for row in rows:
        if row.object == recreation.ref:
            row.object = Ref.of(present)
            if row.state is State.SENT:
                row.settle(stored.get((row.field, row.key), row.before))
