"""The objects that `-f` and `-k` name."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.handoff import label_field
from kubectl_safelabel.core.objects import Json, Ref, replaced
from kubectl_safelabel.core.plan.changes import Subject
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets, no_match
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.manifests.reading import read_objects
from kubectl_safelabel.manifests.sources import sources
from kubectl_safelabel.workflows.run import Run


def objects_in_files(run: Run, targets: Targets) -> list[Json]:
    bodies: list[Json] = []
    readable = True
    for source in sources(targets):
        try:
            bodies += list(read_objects(source, need_names=not run.options.local))
        except Fault as fault:
            run.report.fail(fault, targets.place)
            readable = False
    if readable and not bodies and not run.options.ignore_not_found:
        where = ", ".join(targets.as_typed())
        run.report.fail(
            Fault("no-match", f"found no object in {where}", "check -f; -R reads subfolders"), targets.place
        )
    return bodies


def local_subjects(run: Run, request: LabelRequest) -> Iterator[Subject]:
    """With `--local`, the file is the object."""
    bodies = objects_in_files(run, request.targets)
    picked = [body for body in bodies if request.targets.picks(body)]
    if bodies and not picked and not run.options.ignore_not_found:
        run.report.fail(no_match(request.targets))
    for body in picked:
        if version := run.options.policy.resource_version:
            body = replaced(body, "metadata.resourceVersion", version)
        ref = Ref.of(body)
        with run.reporting_faults():
            yield Subject(ref, body, label_field(ref.group, ref.kind, run.options.hand_to), request.edits)
