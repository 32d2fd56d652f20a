"""From raw flags to a command whose parts fit together."""

from argparse import Namespace
from enum import Enum, auto
from typing import NamedTuple

from kubectl_safelabel.core.errors import UsageError
from kubectl_safelabel.core.options import Connection, Options
from kubectl_safelabel.core.plan import Policy
from kubectl_safelabel.core.targets import Order, Targets, parse_order
from kubectl_safelabel.core.text import quoted
from kubectl_safelabel.output.objects import TEMPLATES, ObjectFormat

FORMATS = ("report", "json", "yaml", "name", *TEMPLATES)


class Mode(Enum):
    LABEL = auto()
    LIST = auto()
    CHECK = auto()


class View(NamedTuple):
    """How to show the report."""

    as_report: bool
    objects: ObjectFormat | None
    headers: bool
    quiet: bool


class Command(NamedTuple):
    mode: Mode
    order: Order
    options: Options
    view: View


# Each flag on the left makes no sense beside those on the right.
_CLASHES = {
    "list": ("check", "existing"),
    "check": ("for", "local"),
    "local": ("existing",),
}


def to_command(flags: Namespace) -> Command:
    _check_together(flags)
    mode = Mode.LIST if flags.list else Mode.CHECK if flags.check else Mode.LABEL
    targets, view = to_targets(flags), _view(flags)
    # A bare type means all its objects to --check, which changes nothing.
    sweeps = (
        mode is Mode.CHECK and len(flags.words) == 1 and "/" not in flags.words[0] and not targets.by_query
    )
    order = parse_order(flags.words, targets._replace(all=targets.all or sweeps), mode is Mode.LABEL)
    if mode is not Mode.LABEL and order.edits:
        raise UsageError(
            f"--{mode.name.lower()} takes no edits, and {quoted(order.edits[0].key)} reads as one"
        )
    if mode is not Mode.LABEL and view.objects:
        raise UsageError(f"--{mode.name.lower()} takes no -o but -o report")
    options = _options(flags, order, view)
    return Command(mode, order, options._replace(ignore_not_found=options.ignore_not_found or sweeps), view)


def _check_together(flags: Namespace) -> None:
    given = {name.replace("_", "-") for name, value in vars(flags).items() if value}
    for flag, others in _CLASHES.items():
        if flag in given and (other := next((other for other in others if other in given), None)):
            raise UsageError(f"--{flag} cannot be used with --{other}")
    in_files = flags.filename or flags.kustomize
    if flags.check and in_files and flags.selector:
        raise UsageError("--check reads whole files: leave out -l")
    if flags.local and not in_files:
        raise UsageError("--local works on files: add -f FILE or -k DIR")
    if flags.local and flags.dry_run == "server":
        raise UsageError("--local has no server to ask: leave out --dry-run=server")
    if flags.existing and getattr(flags, "for") != "nodes":
        raise UsageError("--existing needs --for nodes")


def to_targets(flags: Namespace) -> Targets:
    """What the flags alone say about the targets."""
    return Targets(
        all=flags.all,
        selector=flags.selector,
        field_selector=flags.field_selector,
        files=tuple(name for names in flags.filename or () for name in names.split(",")),
        recursive=flags.recursive,
        kustomize=flags.kustomize,
        namespace=flags.namespace or None,
        all_namespaces=flags.all_namespaces,
    )


def _view(flags: Namespace) -> View:
    output = flags.output or ("go-template" if flags.template else "")
    output = output.lower() if output.lower() in ("json", "yaml") else output
    if output and output not in FORMATS and output.partition("=")[0] not in TEMPLATES:
        raise UsageError(f"-o {quoted(output)} is not a format; choose from {', '.join(FORMATS)}")
    objects = ObjectFormat(
        output, flags.template, flags.allow_missing_template_keys, flags.show_managed_fields
    )
    return View(
        output == "report",
        objects if output not in ("", "report") else None,
        not flags.no_headers,
        flags.quiet,
    )


def _options(flags: Namespace, order: Order, view: View) -> Options:
    return Options(
        connection=_connection(flags),
        policy=Policy(flags.overwrite, flags.resource_version),
        dry_run="client" if flags.local else flags.dry_run or "none",
        local=flags.local,
        hand_to=getattr(flags, "for"),
        existing=flags.existing,
        partial=flags.partial,
        preflight=not flags.no_preflight,
        ignore_not_found=flags.ignore_not_found,
        warnings_as_errors=flags.warnings_as_errors,
        whole_objects=flags.check or bool(view.objects and view.objects.output != "name"),
        field_manager=flags.field_manager or "kubectl-safelabel",
        concurrency=flags.concurrency or 16,
        verbosity=flags.v or 0,
        stdin_is_taken="-" in order.targets.files,
    )


def _connection(flags: Namespace) -> Connection:
    return Connection(
        kubeconfig=flags.kubeconfig,
        context=flags.context,
        cluster=flags.cluster,
        user=flags.user,
        server=flags.server,
        token=flags.token,
        as_user=getattr(flags, "as"),
        as_groups=tuple(flags.as_group or ()),
        as_uid=flags.as_uid,
        certificate_authority=flags.certificate_authority,
        client_certificate=flags.client_certificate,
        client_key=flags.client_key,
        tls_server_name=flags.tls_server_name,
        insecure=flags.insecure_skip_tls_verify,
        timeout=flags.request_timeout,
    )
