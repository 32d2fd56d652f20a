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


def to_command(flags: Namespace) -> Command:
    mode = Mode.LIST if flags.list else Mode.LABEL
    order = parse_order(flags.words, to_targets(flags), wants_edits=mode is Mode.LABEL)
    view = _view(flags)
    if mode is Mode.LIST and order.edits:
        raise UsageError(f"--list takes no edits, and {quoted(order.edits[0].key)} reads as one")
    if mode is Mode.LIST and view.objects:
        raise UsageError("--list takes no -o but -o report")
    if flags.local and not order.targets.in_files:
        raise UsageError("--local works on files: add -f FILE or -k DIR")
    if flags.local and flags.dry_run == "server":
        raise UsageError("--local has no server to ask: leave out --dry-run=server")
    return Command(mode, order, _options(flags, order, view), view)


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
        partial=flags.partial,
        preflight=not flags.no_preflight,
        ignore_not_found=flags.ignore_not_found,
        warnings_as_errors=flags.warnings_as_errors,
        whole_objects=bool(view.objects and view.objects.output != "name"),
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
