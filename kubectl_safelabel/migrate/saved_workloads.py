"""The files that hold a workload from just before its deletion until it is back."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kubectl_safelabel import history
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.migrate.plan.recreation import Dependent, Recreation
from kubectl_safelabel.stores.files.locking import locked


class SavedWorkload(NamedTuple):
    """All that is needed to finish recreating one workload."""

    server: str
    recreation: Recreation
    dependents: list[Dependent]
    mark: str  # By this, a later run can tell that no other has deleted a newer version of the workload.

    @property
    def file(self) -> Path:
        return _folder() / f"{_prefix(self.server)}-{self.recreation.ref.uid}.json"

    def save(self) -> None:
        """Write the file, for the user alone. It is a List, so `kubectl create -f` takes it too."""
        extra = {"live": self.recreation.live, "dependents": self.dependents, "mark": self.mark}
        content = {
            "apiVersion": "v1",
            "kind": "List",
            "items": [self.recreation.to_create()],
            "safelabel": extra,
        }
        try:
            history.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            history.save(self.file, content)
        except OSError as error:
            message = f"it cannot be saved in {_folder()}: {error.strerror}"
            raise ReportedError(
                "cannot-recreate", message, "set XDG_STATE_HOME to a folder that you can write"
            ) from None

    def discard(self) -> None:
        """Delete the file."""
        with contextlib.suppress(OSError):  # A later run would only find that nothing is left to do.
            self.file.unlink()


def saved_workloads(server: str) -> Iterator[SavedWorkload]:
    """Yield the workloads of this server whose recreation has not been finished."""
    for file in sorted(_folder().glob(f"{_prefix(server)}-*.json")):
        try:
            content = json.loads(file.read_bytes())
            recreation = Recreation(content["safelabel"]["live"], content["items"][0])
            dependents = [Dependent(Ref(*ref), *rest) for ref, *rest in content["safelabel"]["dependents"]]
            mark = str(content["safelabel"]["mark"])
        except FileNotFoundError:  # Another run has just finished it.
            continue
        except (OSError, ValueError, LookupError, TypeError):
            message = "this saved workload cannot be read"
            fix = "check that the workload in it exists, and then delete the file"
            raise ReportedError("cannot-recreate", message, fix, Place(str(file))) from None
        yield SavedWorkload(server, recreation, dependents, mark)


@contextlib.contextmanager
def exclusively() -> Iterator[None]:
    """Wait until no other run on this machine is recreating a workload, and keep others out meanwhile."""
    with contextlib.suppress(OSError):  # Saving will say why.
        history.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _folder().mkdir(mode=0o700, exist_ok=True)
    with locked({str(_folder())}):
        yield


def _folder() -> Path:
    return history.folder() / "recreating"


def _prefix(server: str) -> str:
    return hashlib.sha256(server.encode()).hexdigest()[:12]
