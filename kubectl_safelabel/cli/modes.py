"""Which workflow each mode runs, and on which store."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from kubectl_safelabel.cli.command import Command, Format, Mode
from kubectl_safelabel.cli.prompt import Prompt
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets, target_errors
from kubectl_safelabel.core.report.outcomes import (
    CheckedObjects,
    ComparedObjects,
    EditedObjects,
    KeyUses,
    Outcome,
)
from kubectl_safelabel.core.report.report import DiffCounts, Report
from kubectl_safelabel.output.layout import load_tabulate
from kubectl_safelabel.stores.store import ClusterStore, Store
from kubectl_safelabel.stores.workers import Workers
from kubectl_safelabel.workflows.arguments import arguments_pass, requested_objects
from kubectl_safelabel.workflows.edit import EditRun

# Stores and checks that load many modules are imported where they are used, so other modes start faster.
if TYPE_CHECKING:
    from kubectl_safelabel.stores.files.repository import Repository


class Modes:
    """The dispatcher that runs a command's workflow, and creates each store when it is first needed."""

    def __init__(
        self, command: Command, report: Report, workers: Workers, log: Callable[[str], None], prompt: Prompt
    ) -> None:
        self._command, self._options, self._report = command, command.options, report
        self._workers, self._log, self._prompt = workers, log, prompt

    def run(self) -> Outcome:
        """Run the command's mode and return its outcome. The rows and findings go into the report."""
        request, options, report = self._command.request, self._options, self._report
        match self._command.mode:
            case Mode.LABEL:
                return self._label([request])
            case Mode.BATCH:
                from kubectl_safelabel.cli.batch import read_batch

                return self._label(read_batch(str(self._command.file), request, options, report))
            case Mode.MIGRATE:
                return self._migrate(request)
            case Mode.RECREATE:
                return self._recreate(request)
            case Mode.UNDO:
                return self._undo(request.targets)
            case Mode.APPLY:
                from kubectl_safelabel.workflows.undo_and_apply import plan_edits

                edits = plan_edits(str(self._command.file), self._live.server, options.partial, report)
                return self._edit(self._live.read_recorded(edits, may_vanish=False))
            case Mode.HISTORY:
                from kubectl_safelabel.workflows.show_history import show_history

                return show_history(self._command.file, request.targets, self._live, report)
            case Mode.LIST:
                from kubectl_safelabel.workflows.list_labels import list_labels

                return list_labels(request, self._store, report)
            case Mode.USES:
                return self._uses(request.targets)
            case Mode.CHECK:
                return self._gated(functools.partial(self._check, request), CheckedObjects())
            case Mode.DIFF:
                return self._gated(functools.partial(self._diff, request.targets), ComparedObjects())

    def _label(self, requests: list[LabelRequest]) -> EditedObjects:
        if not (requests and arguments_pass(requests, self._options, self._report)):
            return EditedObjects()
        return self._edit(requested_objects(requests, self._store, self._report))

    def _undo(self, targets: Targets) -> EditedObjects:
        from kubectl_safelabel.workflows.show_history import only_targets
        from kubectl_safelabel.workflows.undo_and_apply import announce_undo, undo_edits

        name, has_targets = self._command.file, bool(targets.named or targets.types or targets.in_files)
        server, report = self._live.server, self._report
        file, edits = undo_edits(name, server, report, finish=not (name or has_targets))
        edits = only_targets(edits, targets, self._live, report) if has_targets else edits
        announce_undo(file, edits, report)
        return self._edit(self._live.read_recorded(edits, may_vanish=True))

    def _edit(self, targets: list[TargetObject]) -> EditedObjects:
        return self._edited(
            EditRun(targets, self._store, self._options, self._report).run(self._prompt.confirm)
        )

    def _edited(self, objects: list[Json]) -> EditedObjects:
        wants_diff = self._command.view.format is Format.DIFF
        return EditedObjects(objects, self._repository.diff() if wants_diff else "")

    def _migrate(self, request: LabelRequest) -> EditedObjects:
        (move,), options, report = request.intents, self._options, self._report
        if not (isinstance(move, KeyMove) and arguments_pass([request], options, report)):
            return EditedObjects()
        if options.in_place:
            from kubectl_safelabel.migrate.in_files import FileMigration

            migration = FileMigration(request, move, options, report)
            self._repository = migration.store
            return self._edited(migration.run(self._prompt.confirm))
        from kubectl_safelabel.migrate.on_cluster import MigrationRun

        MigrationRun(request.targets, move, self._live, options, report, self._prompt).run()
        return EditedObjects()

    def _recreate(self, request: LabelRequest) -> EditedObjects:
        from kubectl_safelabel.migrate.from_manifests import recreate_from_manifests

        self._report.add(target_errors(request.targets))
        recreate_from_manifests(request.targets, self._live, self._options, self._report, self._prompt)
        return EditedObjects()

    def _uses(self, targets: Targets) -> KeyUses:
        from kubectl_safelabel.workflows.list_uses import list_uses

        assert self._command.query
        store = self._repository if targets.in_files else self._live
        namespace = None if targets.all_namespaces else targets.namespace
        is_unspecified = not (targets.in_files or targets.all_namespaces or namespace)
        fallback = self._live.namespace if is_unspecified else None
        uses = list_uses(self._command.query, namespace, fallback, store, self._report)
        self._options.gates.enforce(self._report)
        return uses

    def _gated(self, workflow: Callable[[], Outcome], outcome: Outcome) -> Outcome:
        """Run a workflow that only finds faults, and let the gates decide which of them fail the run."""
        with self._report.catching():
            outcome = workflow()
        self._report.mark(self._options.gates.marked)
        self._options.gates.enforce(self._report)
        return outcome

    def _check(self, request: LabelRequest) -> CheckedObjects:
        conventions, options, report = self._command.conventions, self._options, self._report
        if request.targets.in_files:
            from kubectl_safelabel.workflows.check_files import check_files

            return check_files(request.targets, conventions, options, report)
        from kubectl_safelabel.workflows.check_live import check_live

        return check_live(request, conventions, self._live, options, report)

    def _diff(self, targets: Targets) -> ComparedObjects:
        conventions, options, report = self._command.conventions, self._options, self._report
        report.diff = DiffCounts()
        if base := self._command.file:
            from kubectl_safelabel.diff.with_base import diff_with_base

            return diff_with_base(targets, base, conventions, options, report)
        from kubectl_safelabel.diff.with_cluster import diff_with_cluster

        return diff_with_cluster(targets, conventions, self._live, options, report)

    @functools.cached_property
    def _store(self) -> Store:
        if self._options.in_place:
            return self._repository
        if self._options.local:
            from kubectl_safelabel.stores.files.local import LocalStore

            return LocalStore(self._options, self._report)
        return self._live

    @functools.cached_property
    def _repository(self) -> "Repository":
        from kubectl_safelabel.stores.files.repository import Repository

        return Repository(self._command.request, self._options, self._report)

    @functools.cached_property
    def _live(self) -> ClusterStore:
        from kubectl_safelabel.stores.live.live_store import LiveStore

        return LiveStore(self._options, self._report, self._workers, self._log, self._load_what_follows)

    def _load_what_follows(self) -> None:
        """Import what an edit needs after its first replies, since that takes as long as a round trip."""
        if self._command.mode.edits:
            load_tabulate()
            if self._options.impact:
                from kubectl_safelabel.judge import load_common_rules

                load_common_rules()
