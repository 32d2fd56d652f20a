"""What the command line asked for, once it has been checked."""

from typing import NamedTuple

from kubectl_safelabel.core.plan import Policy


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


class Options(NamedTuple):
    """How to run the flow."""

    connection: Connection
    policy: Policy
    dry_run: str  # none, client or server. --local is client.
    local: bool
    hand_to: str | None  # --for
    existing: bool
    partial: bool
    preflight: bool
    ignore_not_found: bool
    warnings_as_errors: bool
    whole_objects: bool  # They are to be printed or checked, so their metadata will not do.
    field_manager: str
    concurrency: int
    verbosity: int
    stdin_is_taken: bool
