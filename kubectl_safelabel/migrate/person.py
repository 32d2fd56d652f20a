"""What a migration or a recreate shows to, and asks of, the person who runs it."""

import dataclasses
from collections.abc import Iterable
from typing import Protocol

from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row, State

NOT_CONFIRMED = NotWritten(Result.REJECTED, "not confirmed; add --yes to go ahead", is_unconfirmed=True)


class Person(Protocol):
    """The terminal, if there is one."""

    def approve(self, plan: Report, steps: list[str], where: str) -> bool:
        """Show the plan's rows and findings and the lines that sum it up, and ask whether to go ahead."""

    def show_progress(self, doing: str, done: int, total: int) -> None:
        """Show what is being done, and how much of it is."""

    def say_done(self, text: str) -> None:
        """Say which step is over."""


def as_planned(rows: Iterable[Row]) -> list[Row]:
    """Return copies of the rows as they will be once they are written, for showing a plan."""
    return [dataclasses.replace(row, state=State.SETTLED, stored=row.requested) for row in rows]
