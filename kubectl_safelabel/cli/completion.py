"""Tab completion. The plugin completes its own flags, and `kubectl label`'s completion does the rest."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from kubectl_safelabel import history
from kubectl_safelabel.cli.command import FORMATS
from kubectl_safelabel.cli.flags import BARE, FLAGS, GROUPS, SHORT_FLAGS, Flag
from kubectl_safelabel.cli.parser import flags_and_words
from kubectl_safelabel.core.kinds.propagation import FOR_PARTS
from kubectl_safelabel.core.report.codes import CODES
from kubectl_safelabel.core.report.errors import ReportedError, UsageError
from kubectl_safelabel.kubectl import run_kubectl

HELPERS = ("kubectl_complete-safelabel", "oc_complete-safelabel")

_SCRIPT = '#!/bin/sh\nexec kubectl-safelabel --complete "$@"\n'
_FILES, _NO_FILES = ":0", ":4"  # These directives tell the shell whether to fall back on file names.
_CODES = [f"{code}\t{about.meaning}" for code, about in sorted(CODES.items())]
_LISTS = {"allow": _CODES, "fail-on": _CODES, "for": FOR_PARTS}
_FOR_KUBECTL = {"namespace", "all-namespaces", *(flag.name for flag in GROUPS["Connection"])}


def install_helpers() -> Path:
    """Write the completion scripts next to the plugin, and return their folder.

    kubectl and oc look for these scripts on the PATH, and krew links only the plugin itself.
    """
    plugin = shutil.which("kubectl-safelabel")
    if not plugin:
        raise ReportedError("completion", "kubectl-safelabel is not on the PATH", "install it first")
    folder = Path(plugin).parent
    try:
        for name in HELPERS:
            (folder / name).write_text(_SCRIPT)
            (folder / name).chmod(0o755)
    except OSError as error:
        raise ReportedError(
            "completion", f"cannot write to {folder}: {error.strerror}", "run this as its owner"
        ) from None
    return folder


def complete(words: Sequence[str]) -> list[str]:
    """Return the candidates for the last word, followed by a directive for the shell."""
    *done, current = words or [""]
    try:
        flag, prefix = _flag_being_given(done, current)
        if flag:
            return _values(flag, prefix, done if current.startswith("-") else done[:-1])
        if current.startswith("-"):
            spellings = {f"--{name}": flag for name, flag in FLAGS.items()}
            return [
                f"{word}\t{flag.help}" for word, flag in spellings.items() if word.startswith(current)
            ] + [_NO_FILES]
        if done[-1:] in (["--undo"], ["--history"]) and "/" not in current:
            return _runs(current)
        return _ask_kubectl([word for word in done if not history.is_id(word)], current)
    except (UsageError, ReportedError):
        return [_NO_FILES]


def _flag_being_given(done: list[str], current: str) -> tuple[Flag | None, str]:
    """Return the flag whose value is being typed, if any, and the text typed so far."""
    spelling, equals, value = current.partition("=")
    if equals and spelling.startswith("-"):
        return _spelled(spelling), value
    flag = _spelled(done[-1]) if done and not current.startswith("-") else None
    return flag if flag and flag.bare is None else None, current


def _spelled(word: str) -> Flag | None:
    """Return the flag that a word such as `--output` or `-o` names, or None."""
    if word.startswith("--"):
        return FLAGS.get(word[2:])
    return SHORT_FLAGS.get(word[1:]) if word.startswith("-") else None


def _values(flag: Flag, prefix: str, done: list[str]) -> list[str]:
    """Return the candidates for a flag's value, followed by a directive for the shell."""
    if flag.value in ("FILE", "DIR", "PLAN", "GLOB", "PATH|REVISION"):
        return [_FILES]
    if flag.bare == BARE:
        return _runs(prefix)
    if flag.name in _FOR_KUBECTL:
        return _ask_kubectl(done, f"--{flag.name}", prefix)
    if flag.name in _LISTS:
        earlier, comma, start = prefix.rpartition(",")
        return [f"{earlier}{comma}{word}" for word in _LISTS[flag.name] if word.startswith(start)] + [
            _NO_FILES
        ]
    choices = FORMATS if flag.name == "output" else flag.value.split("|") if "|" in flag.value else ()
    return [choice for choice in choices if choice.startswith(prefix)] + [_NO_FILES]


def _runs(prefix: str) -> list[str]:
    """Return the IDs of past runs that start with the prefix, and the directive that allows file names."""
    runs = (history.id_and_time(str(record)) for record in history.newest_first())
    return [f"{run_id}\t{when}" for run_id, when in runs if run_id.startswith(prefix)] + [_FILES]


def _ask_kubectl(done: list[str], *last: str) -> list[str]:
    return (
        run_kubectl("__complete", "label", *_for_kubectl(done), *last, purpose="completion")
        .decode()
        .splitlines()
    )


def _for_kubectl(words: list[str]) -> Iterator[str]:
    """Yield the positional arguments, and the namespace and connection flags, for kubectl to read."""
    for flag, value in flags_and_words(words):
        if not flag:
            yield value
        elif flag.name in _FOR_KUBECTL:
            yield f"--{flag.name}={value}"
