"""From raw flags to a command whose parts fit together."""

import re
from argparse import Namespace
from enum import Enum
from typing import NamedTuple

from kubectl_safelabel.checks.conventions import Conventions
from kubectl_safelabel.cli.flags import LAST_RUN
from kubectl_safelabel.core.labels.transfers import parse_transfer
from kubectl_safelabel.core.options import Connection, Options
from kubectl_safelabel.core.plan.objections import Policy
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets, parse_request
from kubectl_safelabel.core.report.errors import UsageError
from kubectl_safelabel.core.report.gates import Gates
from kubectl_safelabel.core.selection.uses import Query, parse_query
from kubectl_safelabel.core.text import quoted, shell_word
from kubectl_safelabel.output.formats import TEMPLATES, ObjectFormat

FORMATS = ("report", "diff", "json", "yaml", "name", *TEMPLATES)


class Mode(Enum):
    """Named after its flag."""

    LABEL = "label"
    LIST = "list"
    CHECK = "check"
    USES = "uses"
    BATCH = "batch"
    UNDO = "undo"


class View(NamedTuple):
    """How to show the report."""

    as_report: bool
    as_diff: bool
    objects: ObjectFormat | None
    headers: bool
    quiet: bool


class Command(NamedTuple):
    mode: Mode
    request: LabelRequest
    file: str | None  # The batch, or the report to undo.
    options: Options
    view: View
    query: Query | None  # --uses
    conventions: Conventions


_TARGET_FLAGS = ("all", "all-namespaces", "selector", "field-selector", "filename", "recursive", "kustomize")
# Each flag on the left makes no sense beside those on the right.
_CLASHES = {
    "list": ("check", "existing"),
    "check": ("local",),
    "in-place": (
        "local",
        "list",
        "check",
        "uses",
        "batch",
        "undo",
        "existing",
        "kustomize",
        "resource-version",
    ),
    "local": ("existing",),
    "uses": ("list", "check", "batch", "undo", "for", "copy", "rename", "all", "selector", "field-selector"),
    "batch": ("list", "check", "local", "undo", "copy", "rename", *_TARGET_FLAGS),
    "undo": ("list", "check", "local", "for", "existing", "namespace", "copy", "rename", *_TARGET_FLAGS),
}


# Each flag on the left needs one of those on the right.
_NEEDS = {
    "in-place": ("filename",),
    "exclude": ("filename",),
    "files": ("check",),
    "require": ("check",),
    "forbid": ("check",),
}


def to_command(flags: Namespace) -> Command:
    if flags.files:
        flags.filename, flags.words = [*(flags.filename or ()), *flags.words], []
    given = {name.replace("_", "-") for name, value in vars(flags).items() if value not in (None, False)}
    _check_together(flags, given)
    mode = next((mode for mode in Mode if mode.value in given), Mode.LABEL)
    view, file = _view(flags), _file(mode, flags)
    if flags.in_place and view.objects and view.objects.output != "name":
        raise UsageError("--in-place takes -o diff, report or name; --local prints whole objects")
    if mode in (Mode.LIST, Mode.CHECK, Mode.USES) and view.objects:
        raise UsageError(f"--{mode.value} takes no -o but -o report")
    request = (
        LabelRequest(to_targets(flags), (), getattr(flags, "for") or ())
        if mode in (Mode.BATCH, Mode.UNDO, Mode.USES)
        else _request(mode, flags)
    )
    options = _options(flags, view, stdin_is_taken="-" in (file, *request.targets.files))
    if mode is Mode.CHECK and request.targets.all:
        options = options._replace(ignore_not_found=True)
    if mode is Mode.USES and flags.words:
        raise UsageError(f"--uses takes one key, and no targets or edits such as {quoted(flags.words[0])}")
    return Command(
        mode,
        request,
        file,
        options,
        view,
        parse_query(flags.uses) if mode is Mode.USES else None,
        _conventions(flags),
    )


def _request(mode: Mode, flags: Namespace) -> LabelRequest:
    targets = to_targets(flags)
    if mode is Mode.CHECK and len(flags.words) == 1 and "/" not in flags.words[0] and not targets.by_query:
        targets = targets._replace(all=True)  # Safe to assume where nothing is changed.
    request = to_request(flags, targets, mode is Mode.LABEL)
    if request.intents and mode is not Mode.LABEL:
        raise UsageError(f"--{mode.value} takes no edits, and {quoted(str(request.intents[0]))} reads as one")
    return request


def to_request(flags: Namespace, targets: Targets, wants_edits: bool = True) -> LabelRequest:
    transfers = [
        parse_transfer(text, removes)
        for texts, removes in ((flags.copy, False), (flags.rename, True))
        for text in texts or ()
    ]
    return parse_request(flags.words, targets, wants_edits, transfers, getattr(flags, "for") or ())


def _file(mode: Mode, flags: Namespace) -> str | None:
    if mode not in (Mode.BATCH, Mode.UNDO):
        return None
    named = getattr(flags, mode.value)
    files: list[str] = flags.words if named == LAST_RUN else [named, *flags.words]
    if len(files) > 1 or "" in files:
        raise UsageError(f"--{mode.value} takes the name of one file, and no targets or edits")
    return files[0] if files else None


def _check_together(flags: Namespace, given: set[str]) -> None:
    for flag, others in _CLASHES.items():
        if flag in given and (other := next((other for other in others if other in given), None)):
            raise UsageError(f"--{flag} cannot be used with --{other}")
    for flag, others in _NEEDS.items():
        if flag in given and given.isdisjoint(others):
            raise UsageError(f"--{flag} needs --{' or --'.join(others)}")
    if flags.output == "diff" and not flags.in_place:
        raise UsageError("-o diff needs --in-place; add --dry-run to write no file")
    if flags.in_place and any(re.match("-$|https?://", name) for name in to_targets(flags).files):
        raise UsageError(
            "--in-place edits files, and neither standard input nor a URL: use --local for those"
        )
    if flags.check and "for" in given and not (flags.require or flags.forbid):
        raise UsageError("--check takes --for only with --require or --forbid")
    in_files = flags.filename or flags.kustomize
    if flags.check and in_files and flags.selector:
        raise UsageError("--check reads whole files: leave out -l")
    if flags.local and not in_files:
        raise UsageError("--local works on files: add -f FILE or -k DIR")
    if (flags.local or flags.in_place) and flags.dry_run == "server":
        raise UsageError("a run on files has no server to ask: leave out --dry-run=server")
    if flags.existing and "nodes" not in (getattr(flags, "for") or ()):
        raise UsageError("--existing needs --for nodes")


def to_targets(flags: Namespace) -> Targets:
    """What the flags alone say about the targets."""
    return Targets(
        all=flags.all,
        selector=flags.selector,
        field_selector=flags.field_selector,
        files=tuple(
            name for names in flags.filename or () for name in ([names] if flags.files else names.split(","))
        ),
        exclude=tuple(flags.exclude or ()),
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
        output == "diff",
        objects if output not in ("", "report", "diff") else None,
        not flags.no_headers,
        flags.quiet,
    )


def _options(flags: Namespace, view: View, stdin_is_taken: bool) -> Options:
    return Options(
        connection=_connection(flags),
        policy=Policy(
            flags.overwrite,
            flags.resource_version,
            not (flags.local or flags.in_place),
            " ".join(["kubectl safelabel", *map(shell_word, _connection(flags).as_flags())]),
        ),
        dry_run="client" if flags.local else flags.dry_run or "none",
        local=flags.local,
        in_place=flags.in_place,
        existing=flags.existing,
        partial=flags.partial,
        preflight=not flags.no_preflight,
        impact=not (flags.no_impact or flags.local),
        yes=flags.yes,
        history=not (flags.no_history or flags.in_place),
        ignore_not_found=flags.ignore_not_found,
        gates=_gates(flags),
        whole_objects=flags.check or bool(view.objects and view.objects.output != "name"),
        field_manager=flags.field_manager or "kubectl-safelabel",
        concurrency=flags.concurrency or 16,
        verbosity=flags.v or 0,
        stdin_is_taken=stdin_is_taken,
    )


def _conventions(flags: Namespace) -> Conventions:
    required, forbidden = (
        tuple(parse_query(text, f"--{name}") for text in vars(flags)[name] or ())
        for name in ("require", "forbid")
    )
    return Conventions(required, forbidden, vars(flags)["for"] or ())


def _gates(flags: Namespace) -> Gates:
    fail_on, allow = (
        frozenset(code for codes in given or () for code in codes) for given in (flags.fail_on, flags.allow)
    )
    if both := fail_on & allow:
        raise UsageError(f"--fail-on and --allow both name {min(both)}: keep one")
    return Gates(flags.warnings_as_errors, fail_on, allow)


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
