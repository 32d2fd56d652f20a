"""Turning parsed flags into a validated `Command`."""

import functools
import os
from argparse import Namespace
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from kubectl_safelabel.cli.flags import BARE
from kubectl_safelabel.cli.usage import check_together, flags_without_effect
from kubectl_safelabel.core.kinds.known_kinds import is_called
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.labels.key_moves import Intent, parse_key_move, parse_migration
from kubectl_safelabel.core.labels.query import Conventions, Query, parse_query
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.options import (
    DEFAULT_CONCURRENCY,
    DEFAULT_FIELD_MANAGER,
    DEFAULT_ROLLOUT_TIMEOUT,
    Connection,
    Options,
)
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets, parse_request
from kubectl_safelabel.core.report.codes import CODES
from kubectl_safelabel.core.report.errors import UsageError
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.gates import Gates
from kubectl_safelabel.core.text import quoted, shell_word
from kubectl_safelabel.history import is_id
from kubectl_safelabel.output.formats import TEMPLATES, ObjectFormat
from kubectl_safelabel.output.table import TableView

FORMATS = ("report", "wide", "diff", "github", "sarif", "json", "yaml", "name", *TEMPLATES)


class Mode(Enum):
    """What a run does. Each mode is named after its flag, except LABEL, which is the default."""

    LABEL = "label"
    LIST = "list"
    CHECK = "check"
    DIFF = "diff"
    USES = "uses"
    BATCH = "batch"
    UNDO = "undo"
    APPLY = "apply"
    HISTORY = "history"
    MIGRATE = "migrate"
    RECREATE = "recreate"  # Beside --migrate, the flag is an option of that mode.

    @property
    def edits(self) -> bool:
        """Return True if this mode changes labels, unless it is a dry run."""
        return self in (Mode.LABEL, Mode.BATCH, Mode.UNDO, Mode.APPLY, Mode.MIGRATE, Mode.RECREATE)

    @property
    def checks(self) -> bool:
        """Return True if the findings are this mode's main result."""
        return self in (Mode.CHECK, Mode.DIFF)


class Format(Enum):
    """What a run prints on standard output."""

    TABLE = ""
    REPORT = "report"
    WIDE = "wide"
    DIFF = "diff"
    GITHUB = "github"
    SARIF = "sarif"
    OBJECTS = "objects"  # The objects, in one of kubectl's own formats.


class View(NamedTuple):
    """The options for printing the report."""

    format: Format
    objects: ObjectFormat | None
    table: TableView


class Command(NamedTuple):
    """A validated command line."""

    mode: Mode
    request: LabelRequest
    file: str | None  # The batch file, the plan file, the base, or the run to undo or show.
    options: Options
    view: View
    query: Query | None  # The key that --uses looks for.
    notes: tuple[Finding, ...]  # About flags that have no effect.
    conventions: Conventions


def to_command(flags: Namespace) -> Command:
    """Return the command that the flags describe. Raise UsageError if they do not fit together."""
    if flags.files:
        flags.filename, flags.words = [*(flags.filename or ()), *flags.words], []
    given = {name.replace("_", "-") for name, value in vars(flags).items() if value not in (None, False)}
    check_together(flags, given)
    mode = next((mode for mode in Mode if mode.value in given), Mode.LABEL)
    view, (file, words) = _view(flags), _file(mode, flags)
    if view.objects and (not mode.edits or mode in (Mode.MIGRATE, Mode.RECREATE)):
        others = ", github or sarif" if mode.checks else " or wide" if mode is Mode.LIST else ""
        raise UsageError(f"--{mode.value} supports only -o report{others}")
    if view.format in (Format.GITHUB, Format.SARIF) and not mode.checks:
        raise UsageError(f"-o {view.format.value} needs --check or --diff")
    flags.words = words
    request = _request(mode, flags)
    options = _options(flags, view, stdin_is_taken="-" in (file, *request.targets.files))
    query = parse_query(flags.uses) if mode is Mode.USES else None
    return Command(
        mode, request, file, options, view, query, tuple(_notes(flags, given)), _conventions(flags, request)
    )


def _notes(flags: Namespace, given: set[str]) -> Iterator[Finding]:
    """Yield a finding for each flag that has no effect, because of the mode or of a later flag."""
    for flag, value in flags.overridden.items():
        message = f"--{flag} is given different values, and only the last one counts: {quoted(value)}"
        yield Finding(Severity.WARNING, "ignored-flag", message)
    ignored = flags_without_effect(given - {"dry-run"} if flags.dry_run == "none" else given)
    if flags.output == "wide":
        ignored.pop("no-headers", None)
    wants_diff = flags.check and to_targets(flags).in_files
    for flag, mode in ignored.items():
        fix = (
            "to compare the files with the cluster, use --diff" if wants_diff and flag == "dry-run" else None
        )
        yield Finding(Severity.NOTE, "ignored-flag", f"--{flag} does nothing here, because of --{mode}", fix)


def _request(mode: Mode, flags: Namespace) -> LabelRequest:
    targets = to_targets(flags)
    if mode is Mode.MIGRATE:
        return _migration_request(flags, targets)
    if mode in (Mode.BATCH, Mode.APPLY, Mode.USES, Mode.RECREATE) and flags.words:
        raise UsageError(f"--{mode.value} takes no targets or edits, such as {quoted(flags.words[0])}")
    if mode not in (Mode.LABEL, Mode.LIST, Mode.CHECK, Mode.DIFF) and not (flags.words or targets.by_query):
        return LabelRequest(targets, (), vars(flags)["for"] or ())
    is_bare_type = len(flags.words) == 1 and "/" not in flags.words[0]
    if mode is Mode.CHECK and is_bare_type and not (targets.by_query or targets.in_files):
        targets = targets._replace(all=True)  # Assuming --all is safe, since --check changes nothing.
    targets = targets._replace(may_be_empty=mode is Mode.CHECK and targets.all)
    request = to_request(flags, targets, mode is Mode.LABEL)
    if request.intents and mode is not Mode.LABEL:
        raise UsageError(
            f"--{mode.value} takes no edits, and {quoted(str(request.intents[0]))} looks like an edit"
        )
    return request


def _migration_request(flags: Namespace, targets: Targets) -> LabelRequest:
    """Return the targets, if there are any, with the move as the only edit."""
    if flags.words or targets.by_query or targets.in_files:
        request = to_request(flags, targets, wants_edits=False)
        if request.intents:
            raise UsageError(f"--migrate takes no other edits, such as {quoted(str(request.intents[0]))}")
        targets = request.targets
    return LabelRequest(targets, (parse_migration(flags.migrate),))


def to_request(flags: Namespace, targets: Targets, wants_edits: bool = True) -> LabelRequest:
    """Return the targets and edits in the positional arguments and in --copy, --rename and --for."""
    moves = [
        parse_key_move(text, removes)
        for texts, removes in ((flags.copy, False), (flags.rename, True))
        for text in texts or ()
    ]
    for_parts = vars(flags)["for"] or ()
    takes_types = flags.in_place or flags.check or flags.diff
    request = parse_request(flags.words, targets, wants_edits, moves, for_parts, takes_types=takes_types)
    return request._replace(intents=tuple(_explained(intent, flags.detached) for intent in request.intents))


def _explained(intent: Intent, detached: dict[str, str]) -> Intent:
    """Give a better reason for a rejected word, if it was meant as the value of the flag before it."""
    if isinstance(intent, Edit) and intent.problem and (joined := detached.get(intent.key)):
        return intent._replace(problem=Problem('this flag takes its value after "=", not a space', joined))
    return intent


def _file(mode: Mode, flags: Namespace) -> tuple[str | None, list[str]]:
    """Return the file or run ID that the mode takes, if any, and the remaining positional arguments."""
    if mode not in (Mode.BATCH, Mode.APPLY, Mode.UNDO, Mode.HISTORY):
        return flags.base, flags.words
    named = vars(flags)[mode.value]
    words: list[str] = flags.words if named == BARE else [named, *flags.words]
    if "" in words[:1]:
        raise UsageError(f"--{mode.value} is given an empty name")
    if mode in (Mode.BATCH, Mode.APPLY) or (words and _names_a_run(words, to_targets(flags))):
        return words[0], words[1:]
    return None, words


def _names_a_run(words: list[str], targets: Targets) -> bool:
    """Return True if the first word is a run's ID or report.

    Otherwise the words are targets: `TYPE/NAME`, `TYPE NAME`, or a type with a selector.
    """
    first = words[0]
    if first == "-" or is_id(first) or (os.path.exists(first) and not os.path.isdir(first)):
        return True
    return (
        first.startswith((".", "/"))
        or first.endswith(".json")
        or not ("/" in first or words[1:] or targets.by_query)
    )


def to_targets(flags: Namespace) -> Targets:
    """Return which objects flags such as -l, -f and -n choose, ignoring the positional arguments."""
    files = flags.filename or ()
    if not flags.files:
        files = [name for names in files for name in names.split(",")]
    return Targets(
        all=flags.all,
        selector=flags.selector,
        field_selector=flags.field_selector,
        files=tuple(files),
        exclude=tuple(flags.exclude or ()),
        recursive=flags.recursive,
        kustomize=flags.kustomize,
        render=tuple(flags.render or ()),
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
    format_ = next((known for known in Format if known.value == output), Format.OBJECTS)
    return View(
        format_,
        objects if format_ is Format.OBJECTS else None,
        TableView(
            not flags.no_headers,
            flags.quiet,
            flags.all_namespaces,
            flags.diff or len(vars(flags)["for"] or ()) > 1,
        ),
    )


def _options(flags: Namespace, view: View, stdin_is_taken: bool) -> Options:
    return Options(
        connection=_connection(flags),
        rules=EditRules(
            flags.overwrite,
            flags.resource_version,
            not (flags.local or flags.in_place or flags.diff or (flags.check and to_targets(flags).in_files)),
            _command_line(flags),
            _recreate_command(flags),
            os.environ.get("KUBECTL_SAFELABEL_PARTIAL") == "objects",  # bin/wrapper/kubectl sets it.
        ),
        dry_run="client" if flags.local or flags.diff else flags.dry_run or "none",
        local=flags.local,
        in_place=flags.in_place,
        is_diff=flags.diff,
        sees_cluster=not (
            flags.local or flags.in_place or flags.base or (flags.check and to_targets(flags).in_files)
        ),
        is_migration=flags.migrate is not None,
        timeout=flags.timeout or DEFAULT_ROLLOUT_TIMEOUT,
        recreate=flags.recreate,
        existing=flags.existing,
        partial=flags.partial,
        preflight=not flags.no_preflight,
        impact=not (flags.no_impact or flags.local),
        yes=flags.yes,
        history=not (flags.no_history or flags.in_place),
        ignore_not_found=flags.ignore_not_found,
        gates=_gates(flags),
        whole_objects=flags.check or bool(view.objects and view.objects.output != "name"),
        field_manager=flags.field_manager or DEFAULT_FIELD_MANAGER,
        concurrency=flags.concurrency or DEFAULT_CONCURRENCY,
        verbosity=flags.v or 0,
        stdin_is_taken=stdin_is_taken,
    )


def _command_line(flags: Namespace, *words: str) -> str:
    """Return a command to suggest, which reaches the same cluster as the same user."""
    return " ".join(["kubectl safelabel", *map(shell_word, [*_connection(flags).as_flags(), *words])])


def _recreate_command(flags: Namespace) -> str | None:
    """Return the command that runs --recreate on the same objects as this migration or diff of a cluster."""
    if flags.in_place or flags.base or flags.render or not (flags.migrate or flags.diff):
        return None
    migration = ["--migrate", flags.migrate, *flags.words] if flags.migrate else []
    targets = to_targets(flags).as_flags()
    return _command_line(flags, *migration, "--recreate", *targets, *["--yes"] * flags.yes)


def _conventions(flags: Namespace, request: LabelRequest) -> Conventions:
    required, forbidden = (
        tuple(parse_query(text, f"--{name}") for text in vars(flags)[name] or ())
        for name in ("require", "forbid")
    )
    types = request.targets.types if request.targets.in_files else ()
    if types and not (flags.in_place or required or forbidden):
        raise UsageError(
            "a type beside -f or -k limits --require and --forbid: add one, or leave the type out"
        )
    return Conventions(required, forbidden, vars(flags)["for"] or (), types)


def _gates(flags: Namespace) -> Gates:
    fail_on, allow = (
        frozenset(code for codes in given or () for code in codes) for given in (flags.fail_on, flags.allow)
    )
    if both := fail_on & allow:
        raise UsageError(f"--fail-on and --allow both name {min(both)}: keep one")
    for_one = [waiver.split(":", 1) for waiver in sorted(allow) if ":" in waiver]
    waivers = tuple((code, functools.partial(_is_named, *target.split("/"))) for code, target in for_one)
    return Gates(flags.warnings_as_errors, fail_on, frozenset(allow & CODES.keys()), waivers)


def _is_named(type_: str, name: str, ref: Ref) -> bool:
    return ref.name == name and is_called(type_, ref.type)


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
