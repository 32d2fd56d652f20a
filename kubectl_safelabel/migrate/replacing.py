"""Deleting one workload and creating it again around its pods. Every part can be repeated after a failure."""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from kubectl_safelabel.core.labels.special_labels import RECREATING
from kubectl_safelabel.core.objects import (
    Json,
    Ref,
    controller_of,
    dig,
    labels_at,
    list_at,
    uid_of,
    version_of,
)
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.errors import Refusal, ReportedError, Stale
from kubectl_safelabel.core.selection.pods import is_live
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.migrate.plan.recreation import Dependent, differ
from kubectl_safelabel.migrate.plan.rollouts import is_rolled_out
from kubectl_safelabel.migrate.saved_workloads import SavedWorkload
from kubectl_safelabel.stores.store import WholeObjects
from kubectl_safelabel.stores.workers import Workers

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 1.0


class NotDeleted(ReportedError):
    """A recreate ended before its delete, so the workload is as it was."""


class Replacement:
    """The requests that recreate one workload. A signal does not end them, since it may be gone."""

    def __init__(self, saved: SavedWorkload, objects: WholeObjects, options: Options) -> None:
        self._saved, self._objects, self._options = saved, objects, options
        self._ref, self._taken = saved.recreation.ref, list[str]()
        # By this field manager, a later run knows the object that it may give the old managers back to.
        self._creator = f"safelabel-recreate-{self._ref.uid}"

    def start(self) -> None:
        """Save the workload, mark what it owns, and delete it. Raise NotDeleted if it stays intact."""
        try:
            self._saved.save()
            self._each(
                self._mark, [dependent for dependent in self._saved.dependents if dependent.is_adopted]
            )
        except ReportedError as error:
            raise self._given_up(error) from None
        self._delete()

    def create(self) -> Json:
        """Create the workload as soon as the old one has gone, and return what then has its name."""
        failure: ReportedError | None = None
        for _ in self._until_timeout():
            try:
                present = self._objects.get(self._ref)
                present = present or self._objects.create(self._saved.recreation.to_create(), self._creator)
                if uid_of(present) != self._ref.uid:
                    return present
            except ReportedError as error:
                failure = error
        cause = failure.finding.message if failure else "the garbage collector has not finished its deletion"
        raise self._stuck(f"has been deleted, and is not back: {cause}")

    def is_as_saved(self, present: Json) -> bool:
        """Return False if someone else has created the workload, with another spec."""
        return self._is_ours(present) or not differ(present, self._saved.recreation.to_create(), "spec")

    def finish(self, present: Json) -> None:
        """Give the workload its field managers and all that it owned, and remove the marks and the file."""
        uid = uid_of(present)
        try:
            if self._is_ours(present):
                # An empty list would be ignored, and a list of one empty entry clears the managers.
                managers = list_at(self._saved.recreation.live, "metadata.managedFields") or [{}]
                self._objects.patch(self._ref, {"metadata": {"uid": uid, "managedFields": managers}})
            self._each(lambda dependent: self._hand_back(dependent, uid), self._saved.dependents)
        except ReportedError as error:
            raise self._stuck(f"is back, but not yet whole: {error.finding.message}") from None
        self._saved.discard()
        if self._taken:
            message = f"{self._ref} is back, but {listed(self._taken)}"
            raise ReportedError("stuck", message, "check its pods, and make the two selectors differ")

    def call_off(self) -> None:
        """Remove the marks and the file of a workload that has not been deleted."""
        self._each(self._unmark, [dependent for dependent in self._saved.dependents if dependent.is_adopted])
        self._saved.discard()

    def _delete(self) -> None:
        """Delete the workload at a version that has been checked and saved."""
        checked, has_sent = self._saved.recreation.live, False
        failure: ReportedError | None = None
        for _ in self._until_timeout():
            try:
                live = self._objects.get(self._ref)
            except ReportedError as error:
                if not has_sent:
                    raise self._given_up(error) from None
                continue
            if not live or uid_of(live) != self._ref.uid or not is_live(live):
                if has_sent:
                    return
                raise self._given_up(
                    ReportedError("cannot-recreate", "someone else has deleted it meanwhile")
                )
            if isinstance(failure, Refusal) and not isinstance(failure, Stale):
                raise self._given_up(failure)
            if _has_changed(checked, live):
                raise self._given_up(
                    ReportedError(
                        "cannot-recreate", "it has changed since it was checked", "run the same command again"
                    )
                )
            try:
                if version_of(live) != version_of(self._saved.recreation.live):
                    self._saved = self._saved._replace(recreation=self._saved.recreation._replace(live=live))
                    self._saved.save()
            except ReportedError as error:
                raise self._given_up(error) from None
            try:
                has_sent = True
                self._objects.delete_leaving_dependents(live)
                return
            except ReportedError as error:  # The next read shows whether the delete was made all the same.
                failure = error
        raise self._stuck("may have been deleted" + (f": {failure.finding.message}" if failure else ""))

    def _mark(self, dependent: Dependent) -> None:
        metadata = {"annotations": {RECREATING: self._saved.mark}}
        self._patch_metadata(
            dependent.ref, metadata | ({"labels": dependent.labels} if dependent.labels else {})
        )

    def _unmark(self, dependent: Dependent) -> None:
        self._patch_metadata(dependent.ref, {"annotations": {RECREATING: None}})

    def _hand_back(self, dependent: Dependent, uid: str | None) -> None:
        """Wait until the controller has adopted the object, or else write its owner reference again."""
        for _ in self._until_timeout():
            body = self._objects.get(dependent.ref, whole=False)
            if not body or uid_of(body) != dependent.ref.uid:
                return None
            owners = list_at(body, "metadata.ownerReferences")
            if dependent.is_adopted:
                is_back = dig(controller_of(body), "uid") not in (None, self._ref.uid)
                if is_back and (owner := controller_of(body)) and owner["uid"] != uid:
                    self._taken.append(f"{owner['kind'].lower()}/{owner['name']} has adopted {dependent.ref}")
                if is_back or not is_live(body):
                    return (
                        self._unmark(dependent)
                        if RECREATING in labels_at(body, "metadata.annotations")
                        else None
                    )
            elif any(owner["uid"] == uid for owner in owners):
                return None
            else:
                owners = [*owners, dependent.owner_reference | {"uid": uid}]
                try:
                    self._objects.patch(
                        dependent.ref,
                        {"metadata": {"resourceVersion": version_of(body), "ownerReferences": owners}},
                    )
                    return None
                except Stale:
                    continue
        raise ReportedError("stuck", f"it has not adopted {dependent.ref}")

    def _patch_metadata(self, ref: Ref, metadata: Json) -> None:
        """Patch an object, unless it has gone."""
        try:
            self._objects.patch(ref, {"metadata": metadata | {"uid": ref.uid}})
        except Refusal:
            if (present := self._objects.get(ref, whole=False)) and uid_of(present) == ref.uid:
                raise

    def _is_ours(self, present: Json) -> bool:
        return any(
            entry.get("manager") == self._creator for entry in list_at(present, "metadata.managedFields")
        )

    def _given_up(self, error: ReportedError) -> NotDeleted:
        """Remove what can be removed of the marks and the file, and return the error to raise."""
        with contextlib.suppress(ReportedError):
            self.call_off()
        finding = error.finding
        return NotDeleted(
            "cannot-recreate", f"{self._ref} is not recreated: {finding.message}", finding.suggestion
        )

    def _stuck(self, what: str) -> ReportedError:
        fix = f"it is saved in {self._saved.file}, and the same command, run again, finishes the job"
        return ReportedError("stuck", f"{self._ref} {what}", fix)

    def _until_timeout(self) -> Iterator[None]:
        """Yield at once, and then after growing pauses until --timeout has passed."""
        deadline = time.monotonic() + self._options.timeout
        for attempt in itertools.count():
            yield
            if time.monotonic() >= deadline:
                return
            time.sleep(min(_FIRST_PAUSE * 1.3 ** min(attempt, 30), _LONGEST_PAUSE))

    def _each(self, work: Callable[[Dependent], None], dependents: Sequence[Dependent]) -> None:
        Workers(self._options.concurrency, threading.Event(), lambda *_: None).each("", dependents, work)


def _has_changed(checked: Json, live: Json) -> bool:
    """Return True if the checks that were made on one version of a workload do not hold for a later one."""
    fields = (
        "spec.template",
        "spec.paused",
        "spec.updateStrategy",
        "metadata.ownerReferences",
        "metadata.finalizers",
    )
    return any(differ(checked, live, field) for field in fields) or not is_rolled_out(live)
