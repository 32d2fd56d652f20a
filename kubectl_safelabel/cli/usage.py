"""The rules for which flags may be used together."""

import re
from argparse import Namespace

from kubectl_safelabel.cli.flags import GROUPS
from kubectl_safelabel.core.report.errors import UsageError

_TARGETS = ("all", "all-namespaces", "selector", "field-selector", "filename", "recursive", "kustomize")
_EDITS = ("copy", "rename")
_MODES = ("list", "check", "diff", "uses", "batch", "undo", "apply", "history", "migrate")

# Each flag on the left makes no sense beside those on the right.
_CLASHES = {
    **{mode: _MODES[number + 1 :] for number, mode in enumerate(_MODES)},
    "local": ("check", "diff", "migrate", "existing", "batch", "undo", "apply", "history"),
    "in-place": (*_MODES[:-1], "local", "existing", "kustomize", "resource-version"),
    "recreate": (*_MODES[:-1], *_EDITS, "local"),
    "existing": ("list", "undo", "apply"),
    "for": ("uses", "undo", "apply", "history"),
    **dict.fromkeys(_EDITS, _MODES),
    **dict.fromkeys(_TARGETS, ("batch", "apply", "history")),
    **dict.fromkeys(("all", "selector", "field-selector"), ("batch", "apply", "history", "uses")),
    "namespace": ("apply",),
    "render": ("filename", "kustomize", "recursive"),
}
# Each flag on the left needs the one on the right.
_NEEDS = {
    "in-place": "filename",
    "exclude": "filename",
    "files": "check",
    "base": "diff",
    "render": "diff",
}

_WRITING = (
    *("overwrite", "dry-run", "yes", "partial", "resource-version", "field-manager"),
    *("no-history", "no-impact", "no-preflight"),
)
_GATES = ("fail-on", "allow", "warnings-as-errors")
_CLUSTER = (*(flag.name for flag in GROUPS["Connection"]), "concurrency")
_NAMESPACES = ("namespace", "all-namespaces")
# Beside the flags on the left, those on the right do nothing. `filename` also stands for -k.
_WITHOUT_EFFECT = {
    ("list",): (*_WRITING, "fail-on", "warnings-as-errors", "no-headers"),
    ("check",): (*_WRITING, "no-headers"),
    ("diff",): (
        *_WRITING,
        "all",
        "all-namespaces",
        "selector",
        "field-selector",
        "existing",
        "ignore-not-found",
        "show-managed-fields",
    ),
    ("migrate",): ("for", "existing", "partial", "resource-version"),
    ("recreate",): ("for", "existing", "partial", "resource-version"),
    ("migrate", "in-place"): (
        *_CLUSTER,
        *_NAMESPACES,
        "field-manager",
        "no-history",
        "no-preflight",
        "timeout",
    ),
    ("base",): _CLUSTER,
    ("uses",): _WRITING,
    ("history",): (*_WRITING, *_GATES),
    ("check", "filename"): (*_CLUSTER, *_NAMESPACES),
    ("uses", "filename"): _CLUSTER,
    ("local",): (*_CLUSTER, *_NAMESPACES, "yes", "field-manager", "no-history", "no-impact", "no-preflight"),
    ("in-place",): (*_CLUSTER, *_NAMESPACES, "field-manager", "no-history", "no-preflight"),
}
# Scripts have relied on the other modes to ignore such a flag, so only these refuse it.
_STRICT = {"diff", "base", "migrate", "recreate"}


def flags_without_effect(given: set[str]) -> dict[str, str]:
    """Return each given flag that does nothing, with the mode's flag that makes it so."""
    present = given | {"filename"} if "kustomize" in given else given
    rows = ((modes[0], flags) for modes, flags in _WITHOUT_EFFECT.items() if present.issuperset(modes))
    return {flag: mode for mode, flags in rows for flag in flags if flag in given}


def check_together(flags: Namespace, given: set[str]) -> None:
    """Raise UsageError if flags conflict, or a flag lacks another that it needs."""
    for flag, others in _CLASHES.items():
        if flag in given and (other := next((other for other in others if other in given), None)):
            raise UsageError(f"--{flag} cannot be used with --{other}")
    for flag, other in _NEEDS.items():
        if flag in given and other not in given:
            raise UsageError(f"--{flag} needs --{other}")
    for flag, mode in flags_without_effect(given).items():
        if given & _STRICT:
            raise UsageError(f"--{flag} does nothing with --{mode}: leave it out")
    checks, has_rules = flags.check or flags.diff, flags.require or flags.forbid
    in_files, for_parts = flags.filename or flags.kustomize, vars(flags)["for"] or ()
    is_stream = any(
        re.match("-$|https?://", name) for names in flags.filename or () for name in names.split(",")
    )
    for is_wrong, message in (
        (
            flags.output == "diff" and not flags.in_place,
            "-o diff needs --in-place; add --dry-run to write no file",
        ),
        (
            flags.in_place and is_stream,
            "--in-place edits files, and not standard input or a URL: use --local",
        ),
        (flags.output == "wide" and not flags.list, "-o wide needs --list"),
        (has_rules and not checks, "--require and --forbid need --check or --diff"),
        (
            checks and for_parts and not has_rules,
            "--check and --diff take --for only with --require or --forbid",
        ),
        (
            flags.diff and not (in_files or flags.render),
            "--diff compares manifests: add -f FILE, -f -, -k DIR or --render COMMAND",
        ),
        (not all(map(str.strip, flags.render or ())), "--render is given an empty command"),
        (
            flags.timeout is not None and flags.migrate is None and not flags.recreate,
            "--timeout needs --migrate or --recreate",
        ),
        (
            flags.recreate and flags.migrate is None and (flags.in_place or not in_files),
            "--recreate needs --migrate OLD=NEW, or the manifests for a cluster: add -f FILE, -f - or -k DIR",
        ),
        (flags.base == "", "--base is given an empty name"),
        (flags.base == "-" and "-" in (flags.filename or ()), "standard input can be read only once"),
        (
            for_parts == ("selectors",) and flags.require,
            "--for selectors works with --forbid, and not with --require",
        ),
        (
            "selectors" in for_parts and flags.list,
            "--list shows labels; to list the selectors of a key, use --uses",
        ),
        (flags.check and in_files and flags.selector, "--check reads whole files: leave out -l"),
        (flags.local and not in_files, "--local works on files: add -f FILE or -k DIR"),
        (
            (flags.local or flags.in_place) and flags.dry_run == "server",
            "files have no server to ask: leave out --dry-run=server",
        ),
        (flags.existing and "nodes" not in for_parts, "--existing needs --for nodes"),
    ):
        if is_wrong:
            raise UsageError(message)
