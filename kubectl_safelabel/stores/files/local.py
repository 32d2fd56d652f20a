"""`--local`: the objects in files, edited in memory."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from kubectl_safelabel.core.kinds.propagation import label_fields
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json, Ref, Visit, replaced
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets, no_match
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Finding, Place, Severity
from kubectl_safelabel.core.report.outcomes import Mention, Use
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.manifests.manifest_file import manifest_files
from kubectl_safelabel.manifests.whole_objects import whole_objects
from kubectl_safelabel.stores.store import Proved

if TYPE_CHECKING:  # --local does without these modules.
    from kubectl_safelabel.core.selection.object_cache import ObjectCache


class LocalStore:
    """The store for `--local`, which reads objects from files and never writes them."""

    where = "in these files"

    def __init__(self, options: Options, report: Report) -> None:
        self._options, self._report = options, report

    def place_of(self, entry: Entry) -> Place:
        return NOWHERE

    def read(self, requests: Sequence[LabelRequest]) -> list[TargetObject]:
        return [target_object for request in requests for target_object in self._target_objects(request)]

    def rehearse(self, changes: list[ObjectChange]) -> None:
        """Do nothing, because there is no server to ask."""

    def prove(self, changes: list[ObjectChange]) -> Iterable[Proved]:
        return ()

    def other_uses(self, query: Query) -> Iterable[Use]:
        return ()

    def mentions(
        self, query: Query, cache: "ObjectCache", namespaces: Sequence[str | None], visit: Visit
    ) -> Iterable[Mention]:
        return ()

    def starting_lists(self, requests: Sequence[object]) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def fill(self, cache: "ObjectCache") -> None:
        cache.fill_with(())

    def write(self, changes: list[ObjectChange]) -> None:
        """Do nothing, because `--local` is always a dry run."""

    def _target_objects(self, request: LabelRequest) -> Iterator[TargetObject]:
        bodies = objects_in_files(
            request.targets, self._options, self._report, bool({"pods", "nodes"} & {*request.for_parts})
        )
        picked = [body for body in bodies if request.targets.picks(body)]
        if bodies and not picked and not self._options.ignore_not_found:
            self._report.fail(no_match(request.targets))
        for body in picked:
            if version := self._options.rules.resource_version:
                body = replaced(body, "metadata.resourceVersion", version)
            ref = Ref.of(body)
            with self._report.catching():
                yield TargetObject(ref, body).with_edits(
                    request.intents, label_fields(ref.type, request.for_parts)
                )


def objects_in_files(
    targets: Targets, options: Options, report: Report, propagated: bool = False
) -> list[Json]:
    """Return the objects that `-f` or `-k` names. Report each bad file, and report if there is no object.

    With `propagated`, also check the labels that an object passes on to its pods or nodes.
    """
    bodies: list[Json] = []
    readable = True
    for file in manifest_files(targets, report.skip):
        try:
            bodies += list(whole_objects(file, not options.local, propagated))
        except ReportedError as error:
            report.fail(error, targets.place)
            readable = False
    if readable and not bodies and not options.ignore_not_found:
        where = ", ".join(targets.as_typed())
        severity = Severity.NOTE if options.gates.allows("no-match") else Severity.ERROR
        finding = Finding(
            severity, "no-match", f"found no object in {where}", "check -f; -R reads subfolders"
        )
        report.add([finding.at(targets.place)])
    return bodies
