"""What the command line asked for, once it has been checked."""

from typing import NamedTuple

from kubectl_safelabel.core.plan.validation import EditRules
from kubectl_safelabel.core.report.gates import Gates
from kubectl_safelabel.core.text import without_login

DEFAULT_FIELD_MANAGER = "kubectl-safelabel"
DEFAULT_CONCURRENCY = 16


class Connection(NamedTuple):
    """kubectl's connection flags."""

    kubeconfig: str | None = None
    context: str | None = None
    cluster: str | None = None
    user: str | None = None
    server: str | None = None
    token: str | None = None
    as_user: str | None = None
    as_groups: tuple[str, ...] = ()
    as_uid: str | None = None
    certificate_authority: str | None = None
    client_certificate: str | None = None
    client_key: str | None = None
    tls_server_name: str | None = None
    insecure: bool = False
    timeout: float | None = None

    def as_flags(self) -> list[str]:
        """To reach the same cluster as the same user in another command. The token is left out."""
        spellings = {"as_user": "as", "insecure": "insecure-skip-tls-verify"}
        given = [
            (spellings.get(name, name.replace("_", "-")), value) for name, value in self._asdict().items()
        ]
        given += [("as-group", group) for group in self.as_groups]
        return [
            f"--{name}={without_login(value) if name == 'server' else value}"
            for name, value in given
            if value and name not in ("token", "timeout", "as-groups")
        ]


class Options(NamedTuple):
    """How to run the flow. The defaults are those of a command line with no flags."""

    connection: Connection = Connection()
    rules: EditRules = EditRules()
    dry_run: str = "none"  # Or "client" or "server". --local counts as "client".
    local: bool = False
    in_place: bool = False
    existing: bool = False
    partial: bool = False
    preflight: bool = True
    impact: bool = True
    yes: bool = False
    history: bool = True
    ignore_not_found: bool = False
    gates: Gates = Gates()
    whole_objects: bool = False  # The objects are to be printed or checked, so their metadata is not enough.
    field_manager: str = DEFAULT_FIELD_MANAGER
    concurrency: int = DEFAULT_CONCURRENCY
    verbosity: int = 0
    stdin_is_taken: bool = False  # Standard input holds manifests or a batch, so it cannot answer a question.

    @property
    def rehearses(self) -> bool:
        return self.in_place or self.dry_run == "server" or (self.dry_run == "none" and self.preflight)
