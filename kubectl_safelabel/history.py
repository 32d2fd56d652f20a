"""The saved plans and reports of past runs. Each run has one record: a file named by time and run ID."""

import bisect
import contextlib
import datetime
import itertools
import json
import mmap
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.plan.past_runs import check_kind_and_version, damaged
from kubectl_safelabel.core.report.report import RunInfo

ALWAYS_KEPT = 100
KEPT_DAYS = 30
MOST_BYTES = 256 * 2**20
# Measuring takes a system call for each record, so a long history is measured only by some runs.
_FEW_RECORDS, _SMALL_BYTES = 1000, 64 * 2**10

_STAMP = "%Y%m%dT%H%M%S.%f"
_HOUR = slice(len("20260131T23"))


def folder() -> Path:
    """Return the directory that holds the records, under XDG_STATE_HOME or ~/.local/state."""
    state = os.environ.get("XDG_STATE_HOME", "")
    return Path(state if os.path.isabs(state) else os.path.expanduser("~/.local/state"), "kubectl-safelabel")


def new_run(command: str, reason: str | None) -> RunInfo:
    """Return the details of a run that starts at this moment, with a random ID."""
    return RunInfo(
        os.urandom(4).hex(),
        time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        command=command,
        reason=reason,
    )


def new_record(run_id: str) -> Path:
    """Return the path for a new record of this run, without creating the file."""
    now = datetime.datetime.now(datetime.timezone.utc)
    return folder() / f"{now:{_STAMP}}Z-{run_id}.json"


def is_id(word: str) -> bool:
    """Return True if the word has the form of a run ID."""
    return bool(re.fullmatch("[0-9a-f]{6}|[0-9a-f]{8}", word))


def record_of(run_id: str) -> Path | None:
    """Return the path of the newest record with this run ID, or None."""
    return next((folder() / name for name in _names() if name.endswith(f"Z-{run_id}.json")), None)


def id_and_time(record: str) -> tuple[str, str]:
    """Return the run ID and the RFC 3339 time that a record's file name holds."""
    stamp, _, run_id = Path(record).stem.partition("-")
    return run_id, re.sub(r"(....)(..)(..)T(..)(..)(..).*", r"\1-\2-\3T\4:\5:\6Z", stamp)


def newest_first() -> Iterator[Path]:
    """Yield the paths of all records, newest first."""
    return map(folder().joinpath, (name for name in _names() if name.endswith(".json")))


def _names() -> list[str]:
    """Return the names of the records, and of the temporary files that killed runs left, newest first."""
    try:
        return sorted(
            (name for name in os.listdir(folder()) if "Z-" in name and name[0].isdigit()), reverse=True
        )
    except OSError:
        return []


def head(record: Path) -> Json:
    """Return a record's fields before the rows and after the findings, without parsing what is between."""
    try:
        with open(record, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            rows, summary = text.find(b'"results":'), text.rfind(b'"summary":')
            data = json.loads(text[:rows] + (text[summary:] if 0 < rows < summary else b""))
    except (OSError, ValueError, RecursionError):
        raise damaged(str(record), "it cannot be read, is not JSON, or is cut short") from None
    check_kind_and_version(data, str(record))
    return dict(data)


def server_of(record: Path) -> str | None:
    """Return the server that a damaged record names, if its beginning can still be read."""
    with contextlib.suppress(OSError), open(record, errors="replace") as file:
        if found := re.search(r'"server": "([^"\\]*)"', file.read(1000)):
            return found[1]
    return None


def save(record: Path, report: Json) -> None:
    """Write the record atomically, so that neither a concurrent read nor a kill sees half a file."""
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = record.with_suffix(".json.tmp")
    with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(json.dumps(report))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(record)


def prune() -> None:
    """Delete the records that are too old or do not fit in `MOST_BYTES`, but never the newest ones."""
    names = _names()
    if len(names) <= ALWAYS_KEPT:
        return
    since = f"{datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(KEPT_DAYS):{_STAMP}}"
    kept = bisect.bisect(names, False, key=lambda name: name < since)
    is_first_this_hour = names[0][_HOUR] != names[1][_HOUR]
    if len(names) <= _FEW_RECORDS or is_first_this_hour or _size(names[0]) > _SMALL_BYTES:
        kept = bisect.bisect(list(itertools.accumulate(map(_size, names[:kept]))), MOST_BYTES)
    records = (position for position, name in enumerate(names, 1) if name.endswith(".json"))
    always = next(itertools.islice(records, ALWAYS_KEPT - 1, None), len(names))
    for name in names[max(kept, always) :]:
        if name.endswith((".json", ".json.tmp")):
            with contextlib.suppress(OSError):  # Another run may be pruning too.
                os.unlink(folder() / name)


def _size(name: str) -> int:
    try:
        return os.path.getsize(folder() / name)
    except OSError:
        return 0
