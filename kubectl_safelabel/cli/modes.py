"""Which workflow each mode runs, and on which store."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from kubectl_safelabel.cli.batch import read_batch
from kubectl_safelabel.cli.command import Command, Mode
from kubectl_safelabel.core.plan.replay import Edits
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.stores.files.local import LocalStore
from kubectl_safelabel.stores.store import Store
from kubectl_safelabel.stores.workers import Workers
from kubectl_safelabel.workflows.arguments import arguments_pass, requested_objects
from kubectl_safelabel.workflows.edit import Confirm, EditRun
from kubectl_safelabel.workflows.list_labels import list_labels
from kubectl_safelabel.workflows.list_uses import list_uses
from kubectl_safelabel.workflows.show_history import only_targets, show_history
from kubectl_safelabel.workflows.undo_and_apply import announce_undo, plan_edits, undo_edits

# Each of these brings many modules that the other modes do without, so it is loaded where it is used.
if TYPE_CHECKING:
    from kubectl_safelabel.stores.files.repository import Repository
    from kubectl_safelabel.stores.live.live_store import LiveStore


class Modes:
    def __init__(
        self, command: Command, report: Report, workers: Workers, log: Callable[[str], None], confirm: Confirm
    ) -> None:
        self._command, self._options, self._report = command, command.options, report
        self._workers, self._log, self._confirm = workers, log, confirm

    def run(self) -> None:
        request, options, report = self._command.request, self._options, self._report
        match self._command.mode:
            case Mode.LABEL:
                self._label([request])
            case Mode.BATCH:
                self._label(read_batch(str(self._command.file), request, options, report))
            case Mode.UNDO:
                self._undo(request.targets)
            case Mode.APPLY:
                self._replay(
                    plan_edits(str(self._command.file), self._live.cluster.server, options.partial, report),
                    may_vanish=False,
                )
            case Mode.HISTORY:
                show_history(self._command.file, request.targets, self._live, report)
            case Mode.LIST:
                list_labels(request, self._store, report)
            case Mode.USES if query := self._command.query:
                targets = request.targets
                store = self._repository if targets.in_files else self._live
                list_uses(query, None if targets.all_namespaces else targets.namespace, store, report)
                options.gates.enforce(report)
            case Mode.CHECK:
                self._check(request)

    def _label(self, requests: list[LabelRequest]) -> None:
        if requests and arguments_pass(requests, self._options, self._report):
            target_objects = requested_objects(requests, self._store, self._report)
            self._report.objects = EditRun(target_objects, self._store, self._options, self._report).run(
                self._confirm
            )
            if self._command.view.as_diff:
                self._report.diff = self._repository.diff()

    def _undo(self, targets: Targets) -> None:
        file, has_targets = self._command.file, bool(targets.named or targets.types or targets.in_files)
        edits = undo_edits(file, self._live.cluster.server, self._report, finish=not (file or has_targets))
        edits = only_targets(edits, targets, self._live, self._report) if has_targets else edits
        announce_undo(edits, self._report)
        self._replay(edits, may_vanish=True)

    def _replay(self, edits: Edits, may_vanish: bool) -> None:
        targets = self._live.fetcher.replayed(edits, may_vanish)
        self._report.objects = EditRun(targets, self._live, self._options, self._report).run(self._confirm)

    def _check(self, request: LabelRequest) -> None:
        self._report.allowed = self._options.gates.allow - {"interrupted", "fail-on", "warnings-as-errors"}
        if request.targets.in_files:
            from kubectl_safelabel.workflows.check_files import check_files

            check_files(request.targets, self._command.conventions, self._report)
        else:
            from kubectl_safelabel.workflows.check_live import check_live

            check_live(request, self._command.conventions, self._live, self._report)
        self._options.gates.enforce(self._report)

    @functools.cached_property
    def _store(self) -> Store:
        if self._options.in_place:
            return self._repository
        return LocalStore(self._options, self._report) if self._options.local else self._live

    @functools.cached_property
    def _repository(self) -> "Repository":
        from kubectl_safelabel.stores.files.repository import Repository

        return Repository(self._command.request, self._options, self._report)

    @functools.cached_property
    def _live(self) -> "LiveStore":
        from kubectl_safelabel.stores.live.live_store import LiveStore

        return LiveStore(self._options, self._report, self._workers, self._log)
