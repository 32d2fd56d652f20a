"""From a saved report to the edits that reverse it."""

import json
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.handoff import handoff_at
from kubectl_safelabel.core.kinds.names import name_problem, never_a_name
from kubectl_safelabel.core.kinds.table import NAMESPACE
from kubectl_safelabel.core.labels.edits import Edit, Expected
from kubectl_safelabel.core.objects import OWN_LABELS, Ref, dig
from kubectl_safelabel.core.report import saved
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.core.report.report import Result
from kubectl_safelabel.core.text import quoted

_RESULTS = [result.value for result in Result]


class PastRun(NamedTuple):
    file: str
    server: str | None
    dry_run: str
    reversals: dict[tuple[Ref, str], dict[str, Edit]]  # For each object and field, by key.


def read_past_run(text: str, file: str) -> PastRun:
    try:
        report = json.loads(text)
    except (ValueError, RecursionError):
        raise _damaged(file, "it is not JSON, or is cut short") from None
    version = dig(report, "apiVersion")
    if dig(report, "kind") != saved.KIND or not str(version).startswith("safelabel/"):
        raise _damaged(file, f"it is no {saved.KIND}")
    if version != saved.API_VERSION:
        message = f"this report is {quoted(version)}, from a newer kubectl safelabel"
        raise Fault("bad-report", message, "upgrade to undo it", Place(file))
    if not (isinstance(report.get("results"), list) and isinstance(report.get("dryRun"), str)):
        raise _damaged(file, "it lacks results or dryRun")
    past = PastRun(file, report.get("server"), report["dryRun"], {})
    for number, row in enumerate(report["results"] if past.dry_run == "none" else (), 1):
        try:
            _add_reversal(past, row)
        except (KeyError, TypeError, ValueError):
            raise _damaged(file, f"result {number} is malformed") from None
    return past


def check_undoable(past: PastRun, server: str) -> None:
    place = Place(past.file)
    if past.dry_run != "none":
        raise Fault("bad-report", "this is a dry run's report, so there is nothing to undo", None, place)
    if past.server != server:
        message = f"this run was on {past.server or 'no cluster'}, and the current cluster is {server}"
        raise Fault("bad-report", message, "choose its cluster with --context", place)


def _add_reversal(past: PastRun, row: Any) -> None:
    if row["result"] not in _RESULTS:
        raise ValueError
    # An unknown write, which is all that a killed run leaves, either had its effect or had none.
    before, left = row["before"], row["requested" if row["result"] == Result.UNKNOWN.value else "after"]
    if before == left:
        return
    ref, field, key = saved.ref_from_json(row["object"]), row["field"], row["key"]
    texts = (ref.api_version, ref.kind, ref.name, ref.uid, field, key)
    if not all(isinstance(t, str) for t in texts) or not all(
        isinstance(t, str | None) for t in (ref.namespace, before, left)
    ):
        raise TypeError
    # Only ever labels, whatever a file may say.
    if (
        not (field == OWN_LABELS or handoff_at(ref, field))
        or never_a_name(ref.name)
        or (ref.namespace is not None and name_problem(NAMESPACE, ref.namespace))
    ):
        raise ValueError
    past.reversals.setdefault((ref, field), {})[key] = Edit(key, before, expected=Expected(left))


def _damaged(file: str, why: str) -> Fault:
    return Fault(
        "bad-report",
        f"this report cannot be used: {why}",
        "give one that -o report or a run saved",
        Place(file),
    )
