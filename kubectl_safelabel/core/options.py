"""The options of a run, after the command line has been validated."""

from typing import NamedTuple

from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.report.gates import Gates
from kubectl_safelabel.core.text import without_login

DEFAULT_FIELD_MANAGER = "kubectl-safelabel"
DEFAULT_CONCURRENCY = 32
DEFAULT_ROLLOUT_TIMEOUT = 600.0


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
        """Return the flags that make another command reach the same cluster as the same user.

        The token and the timeout are left out.
        """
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
    """The settings of a run. The defaults are those of a command line with no flags."""

    connection: Connection = Connection()
    rules: EditRules = EditRules()
    dry_run: str = "none"  # "none", "client" or "server". --local counts as "client".
    local: bool = False
    in_place: bool = False
    is_diff: bool = False
    sees_cluster: bool = True  # False if the rules have only manifests to go by.
    is_migration: bool = False
    recreate: bool = False
    existing: bool = False
    partial: bool = False
    preflight: bool = True
    impact: bool = True
    yes: bool = False
    how_to_confirm: str = "add --yes to go ahead"
    history: bool = True
    ignore_not_found: bool = False
    gates: Gates = Gates()
    # Whether to read whole objects. Metadata is not enough if the objects are to be printed or checked.
    whole_objects: bool = False
    field_manager: str = DEFAULT_FIELD_MANAGER
    concurrency: int = DEFAULT_CONCURRENCY
    timeout: float = DEFAULT_ROLLOUT_TIMEOUT  # The seconds that each wait for rollouts may take.
    verbosity: int = 0
    is_interactive: bool = False  # A person is watching a real run, and can be asked about any loss.
    # Whether standard input holds manifests or a batch, and so cannot answer a prompt.
    stdin_is_taken: bool = False

    @property
    def rehearses(self) -> bool:
        """Return True if the edits are tried out first, as a server-side dry run or on a file's text."""
        return self.in_place or self.dry_run == "server" or (self.dry_run == "none" and self.preflight)
