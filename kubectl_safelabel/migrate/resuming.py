"""Finding the recreates that were cut short, and finishing them."""

from collections.abc import Callable, Iterable

from kubectl_safelabel.core.labels.special_labels import RECREATING
from kubectl_safelabel.core.objects import Json, Ref, labels_at, uid_of
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.findings import Entry, Severity, about
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import State
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_live
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.migrate.person import NOT_CONFIRMED, Person, as_planned
from kubectl_safelabel.migrate.plan.recreation import REVISION, marked_workload
from kubectl_safelabel.migrate.recreating import settle_rows
from kubectl_safelabel.migrate.replacing import Replacement
from kubectl_safelabel.migrate.saved_workloads import SavedWorkload, exclusively, saved_workloads
from kubectl_safelabel.stores.store import ClusterStore, with_lists


class Resumer:
    """The search for unfinished recreates among the workloads that `concerns` picks in some namespaces."""

    def __init__(
        self,
        namespaces: Iterable[str | None],
        concerns: Callable[[Ref], bool],
        store: ClusterStore,
        options: Options,
        report: Report,
    ) -> None:
        self._namespaces, self._concerns = set(namespaces), concerns
        self._store, self._options, self._report = store, options, report

    def resume(self, person: Person) -> bool:
        """Finish what can be finished, and return True if no workload is missing, so the run may go on."""
        if self._options.recreate and self._options.dry_run == "none":
            with exclusively():
                return self._resume(person)
        return self._resume(person)

    def tidy_up(self) -> None:
        """Remove the marks and the files of earlier runs that ended before their delete.

        This comes last, so that a delete which was still on its way has had time to arrive.
        """
        if self._options.recreate and self._options.dry_run == "none" and self._report.as_asked:
            with exclusively():
                for saved in self._saved().values():
                    if _is_intact(saved.recreation.ref, self._store.whole_objects.get(saved.recreation.ref)):
                        Replacement(saved, self._store.whole_objects, self._options).call_off()

    def _resume(self, person: Person) -> bool:
        saved, marked = self._saved(), self._marked()
        unfinished = []
        for ref in {**marked, **saved}:
            present = self._store.whole_objects.get(ref)
            if _is_intact(ref, present):
                continue
            is_back = present and uid_of(present) != ref.uid
            marks = {labels_at(body, "metadata.annotations")[RECREATING] for body in marked.get(ref, ())}
            if ref not in saved or (marks and not is_back and saved[ref].mark not in marks):
                self._report_without_file(ref, marked[ref], bool(is_back))
            elif not (present or marks or self._has_orphans(saved[ref])):
                fix = (
                    f"if you still want it, run kubectl create -f on {saved[ref].file}; then delete that file"
                )
                self._say(
                    ref,
                    Severity.WARNING,
                    "it is not created again, because what it ran has been deleted too",
                    fix,
                )
            elif self._options.recreate:
                unfinished.append(saved[ref])
            else:
                self._say(
                    ref, Severity.ERROR, "its recreation was cut short", "add --recreate to finish that"
                )
        if unfinished and not self._report.refused:
            self._finish(unfinished, person)
            return self._options.dry_run == "none" and self._report.as_asked
        return not self._report.refused

    def _has_orphans(self, saved: SavedWorkload) -> bool:
        """Return False if the workload ran pods or had revisions, and all of those have been deleted."""
        refs = [dependent.ref for dependent in saved.dependents if dependent.is_adopted]
        bodies = (self._store.whole_objects.get(ref, whole=False) for ref in refs)
        return not refs or any(
            body and uid_of(body) == ref.uid for ref, body in zip(refs, bodies, strict=True)
        )

    def _finish(self, unfinished: list[SavedWorkload], person: Person) -> None:
        report = self._report
        rows = {saved.recreation.ref: saved.recreation.rows() for saved in unfinished}
        every_row = [row for alike in rows.values() for row in alike]
        is_dry_run = self._options.dry_run != "none"
        report.rows += as_planned(every_row) if is_dry_run else every_row
        plan = [f"Finishing the recreation of {listed(list(map(str, rows)))}, which was cut short."]
        if is_dry_run:
            self._say(
                next(iter(rows)), Severity.WARNING, "its recreation was cut short, and is finished first"
            )
        elif not person.approve(Report("client", rows=as_planned(every_row)), plan, self._store.where):
            for row in every_row:
                row.refuse(NOT_CONFIRMED)
        else:
            report.is_writing = True
            for saved in unfinished:
                ref, replacement = (
                    saved.recreation.ref,
                    Replacement(saved, self._store.whole_objects, self._options),
                )
                for row in rows[ref]:
                    row.state = State.SENT
                present = replacement.create()
                settle_rows(rows[ref], saved.recreation, present)
                # What someone else has created is theirs, and the rest of the run looks at it afresh.
                report.rows = [row for row in report.rows if row not in rows[ref] or row.as_asked]
                if not replacement.is_as_saved(present):
                    self._say(
                        ref,
                        Severity.WARNING,
                        "it has been created or changed by someone else, and is left so",
                    )
                replacement.finish(present)

    def _report_without_file(self, ref: Ref, marked: list[Json], is_back: bool) -> None:
        names = listed([str(Ref.of(body)) for body in marked])
        if not is_back:
            text = (
                f"its recreation was cut short, which has left {names} without it, and no saved copy is here"
            )
            fix = (
                "run the same command where that run was started; or create the workload from its manifest,"
                " with as many replicas as it has pods and a selector that matches them, and then run it here"
            )
            self._say(ref, Severity.ERROR, text, fix)
        elif self._options.recreate and self._options.dry_run == "none":
            for body in marked:
                self._store.whole_objects.patch(
                    Ref.of(body), {"metadata": {"annotations": {RECREATING: None}}}
                )
            text = (
                "it is back after a recreation that was cut short, and no saved copy is here, so it may lack"
                " its field managers and its ownership of anything but its pods"
            )
            self._say(ref, Severity.WARNING, text, "run the same command where that run was started")

    def _say(self, ref: Ref, severity: Severity, text: str, fix: str | None = None) -> None:
        code = "cannot-recreate" if severity is Severity.ERROR else "recreated"
        self._report.add([about([Entry(ref)], None, severity, code, text, fix)])

    def _is_in_scope(self, ref: Ref) -> bool:
        return bool(self._namespaces & {None, ref.namespace}) and self._concerns(ref)

    def _saved(self) -> dict[Ref, SavedWorkload]:
        found = saved_workloads(self._store.server)
        return {saved.recreation.ref: saved for saved in found if self._is_in_scope(saved.recreation.ref)}

    def _marked(self) -> dict[Ref, list[Json]]:
        """Return the objects that bear a mark, by the workload that the mark names."""
        cache, marked = ObjectCache(needs_schemas=False), dict[Ref, list[Json]]()
        places = [
            (type_, home) for type_ in ("ReplicaSet.apps", "Pod", REVISION) for home in self._namespaces
        ]
        lists = with_lists(
            cache,
            self._store,
            self._report.stop,
            lambda: [cache.all(*place, whole=False) for place in places],
        )
        for body in (body for bodies in lists for body in bodies if is_live(body)):
            if mark := labels_at(body, "metadata.annotations").get(RECREATING):
                ref = marked_workload(mark, Ref.of(body).namespace)
                if (
                    ref.kind in ("Deployment", "StatefulSet", "DaemonSet")
                    and ref.name
                    and self._is_in_scope(ref)
                ):
                    marked.setdefault(ref, []).append(body)
        return marked


def _is_intact(ref: Ref, present: Json | None) -> bool:
    """Return True if the workload that a recreate was started for has not been deleted."""
    return present is not None and uid_of(present) == ref.uid and is_live(present)
