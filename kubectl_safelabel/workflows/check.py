"""`--check`: read, judge, and change nothing."""

from kubectl_safelabel.core.targets import Order
from kubectl_safelabel.workflows.run import Run


def check(run: Run, order: Order) -> None:
    if order.targets.in_files:
        from kubectl_safelabel.workflows.check_files import check_files

        check_files(run, order.targets)
    else:
        from kubectl_safelabel.workflows.check_live import check_live

        check_live(run, order)
    run.stop_for_warnings()
