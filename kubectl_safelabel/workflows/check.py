"""`--check`: read, judge, and change nothing."""

from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.workflows.run import Run


def check(run: Run, request: LabelRequest) -> None:
    if request.targets.in_files:
        from kubectl_safelabel.workflows.check_files import check_files

        check_files(run, request.targets)
    else:
        from kubectl_safelabel.workflows.check_live import check_live

        check_live(run, request)
    run.stop_for_warnings()
