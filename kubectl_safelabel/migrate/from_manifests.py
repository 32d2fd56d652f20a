"""`--recreate -f` and `-k`: giving live workloads the selectors and claim labels of their manifests."""

import time
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.names import unusable_name_problem
from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at, replaced
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.immutable import can_be_recreated
from kubectl_safelabel.core.selection.selections import main_selector
from kubectl_safelabel.core.text import counted, listed
from kubectl_safelabel.manifests.manifest_file import manifest_files
from kubectl_safelabel.manifests.whole_objects import whole_objects
from kubectl_safelabel.migrate import rehearsing
from kubectl_safelabel.migrate.person import NOT_CONFIRMED, Person, as_planned
from kubectl_safelabel.migrate.plan.recreation import Recreation, with_claim_labels
from kubectl_safelabel.migrate.plan.recreation_checks import Objection
from kubectl_safelabel.migrate.plan.rollouts import is_rolled_out
from kubectl_safelabel.migrate.recreating import RecreateRun
from kubectl_safelabel.migrate.resuming import Resumer
from kubectl_safelabel.migrate.waiting import wait_for
from kubectl_safelabel.stores.store import ClusterStore
from kubectl_safelabel.workflows.edit import EditRun


def recreate_from_manifests(
    targets: Targets, store: ClusterStore, options: Options, report: Report, person: Person
) -> None:
    """Recreate each workload whose manifest the server would refuse for its selector or its claim labels."""
    workloads = list(_workloads_in(targets, options, report))
    if report.refused or not workloads:
        return
    home = targets.namespace or store.namespace
    manifests: dict[Ref, Json] = {}
    for body in workloads:
        ref = Ref.of(body)._replace(namespace=Ref.of(body).namespace or home, uid=None)
        if manifests.setdefault(ref, body) != body:
            report.fail(ReportedError("duplicate-object", f"{ref} is given twice", "give each workload once"))
    resumer = Resumer(
        {ref.namespace for ref in manifests},
        lambda ref: ref._replace(uid=None) in manifests,
        store,
        options,
        report,
    )
    if report.refused or not resumer.resume(person):
        return
    recreations = []
    for manifest, live, error in store.counterparts(list(manifests.values()), home):
        if error:
            report.fail(error)
        elif live and (recreation := Recreation(live, _wanted(live, manifest))).is_needed:
            recreations.append(recreation)
    if recreations and not report.refused:
        _recreate(
            RecreateRun(recreations, store, options, report, person),
            manifests,
            store,
            options,
            report,
            person,
        )
    resumer.tidy_up()


def _recreate(
    run: RecreateRun,
    manifests: dict[Ref, Json],
    store: ClusterStore,
    options: Options,
    report: Report,
    person: Person,
) -> None:
    def still_refused(recreation: Recreation) -> Iterator[Objection]:
        return rehearsing.apply_objections(
            recreation, manifests[recreation.ref._replace(uid=None)], store.whole_objects
        )

    if not run.check(is_last=False, more=still_refused):
        return
    # The labels that the pods lack are added first, as an ordinary edit. The one question covers its harms.
    labeled = Report(report.dry_run, report.server, stop=report.stop)
    label_options = options._replace(yes=True, history=False)
    store.report_to(labeled)
    try:
        labeling = EditRun(list(_labeling_targets(run)), store, label_options, labeled)
        impact = labeling.foresee()
        report.rows[:0] = labeled.rows
        report.add([*labeled.findings, *impact])
        options.gates.enforce(report)
        if not (report.may_go_on(partial=False) and _is_approved(run, store, options, report, person)):
            return
        report.is_writing = options.dry_run == "none"
        labeling.finish(impact, lambda *_: True)
    finally:
        store.report_to(report)
        report.add(labeled.findings)
        report.unreachable |= labeled.unreachable
    if options.dry_run != "none":
        run.settle()
    elif report.may_go_on(partial=False):
        recreations = run.recreations.values()
        rolling = [item.live for item in recreations if item.template_edits or not is_rolled_out(item.live)]
        wait_for(
            list(filter(rolls_out, rolling)), store, time.monotonic() + options.timeout, report.stop, person
        )
        if run.check(is_last=True):
            run.write()


def _is_approved(
    run: RecreateRun, store: ClusterStore, options: Options, report: Report, person: Person
) -> bool:
    if options.dry_run != "none":
        return True
    plan = Report("client", rows=as_planned(report.rows))
    plan.add(report.findings)
    names = list(map(str, run.recreations))
    rolling = [str(ref) for ref, recreation in run.recreations.items() if recreation.template_edits]
    lines = [f"The pods of {listed(rolling)} first get the labels that the new selector needs."] * bool(
        rolling
    )
    lines.append(f"{counted(len(names), 'workload')} will be deleted and created again: {listed(names, 20)}.")
    if person.approve(plan, lines, store.where):
        return True
    for row in report.rows:
        if row.pending:
            row.refuse(NOT_CONFIRMED)
    return False


def _labeling_targets(run: RecreateRun) -> Iterator[TargetObject]:
    """Yield the templates that lack a label of the new selector, and such pods that no rollout replaces."""
    for ref, recreation in run.recreations.items():
        if needed := recreation.template_edits:
            edits = (Edit(key, value, field=TEMPLATE_LABELS) for key, value in needed.items())
            yield TargetObject(ref, recreation.live, tuple(edits))
        if rolls_out(recreation.live) and (needed or not is_rolled_out(recreation.live)):
            continue
        for pod in run.pods[ref]:
            if needed := recreation.labels_needed(labels_at(pod)):
                yield TargetObject(
                    Ref.of(pod), pod, tuple(Edit(*label) for label in needed.items()), may_vanish=True
                )


def _wanted(live: Json, manifest: Json) -> Json:
    """Return the live workload with the manifest's selector, pod labels and claim labels."""
    body = replaced(with_claim_labels(live, manifest), "spec.selector", dig(manifest, "spec.selector"))
    return replaced(body, TEMPLATE_LABELS, labels_at(manifest, TEMPLATE_LABELS))


def _workloads_in(targets: Targets, options: Options, report: Report) -> Iterator[Json]:
    """Yield the workloads in the manifests, and report each file and each workload that is faulty."""
    count = 0
    for file in manifest_files(targets, report.skip):
        with report.catching():
            for body in whole_objects(file, need_names=False, check_templates=True):
                count += 1
                if can_be_recreated(body) and targets.picks(body):
                    report.add(error.finding.at(Place(file.name)) for error in _faults(body, targets))
                    yield body
    if not (count or report.refused or options.ignore_not_found):
        report.fail(
            ReportedError(
                "no-match",
                f"found no object in {', '.join(targets.as_typed())}",
                "check -f; -R reads subfolders",
            )
        )


def _faults(workload: Json, targets: Targets) -> Iterator[ReportedError]:
    ref, selector = Ref.of(workload), main_selector(workload)
    if problem := unusable_name_problem(ref.name):
        yield ReportedError("invalid-name", f"{ref}: {problem}", "correct the file")
    if ref.namespace and targets.namespace not in (None, ref.namespace):
        yield ReportedError(
            "bad-target",
            f"{ref} is in namespace {ref.namespace}, but -n says {targets.namespace}",
            "leave out -n",
        )
    if not selector.requirements:
        yield ReportedError(
            "bad-selector", f"{ref} has no matchLabels or matchExpressions in spec.selector", "add them"
        )
    elif not selector.matches(labels_at(workload, TEMPLATE_LABELS)):
        yield ReportedError(
            "selector-mismatch",
            f"the selector of {ref} does not match its own template",
            "give the template each label that the selector needs",
        )
