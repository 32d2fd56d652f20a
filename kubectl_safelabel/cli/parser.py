"""The parser that turns a command line into raw flag values. It accepts every spelling that kubectl does."""

import argparse
import functools
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from kubectl_safelabel.cli.flags import BARE, FLAGS, SHORT_FLAGS, Flag
from kubectl_safelabel.core.kinds.propagation import FOR_PARTS
from kubectl_safelabel.core.report.codes import CODES
from kubectl_safelabel.core.report.errors import UsageError
from kubectl_safelabel.core.text import nearest, quoted, shell_word, without_login

_TRUE, _FALSE = ("1", "t", "T", "true", "True", "TRUE"), ("0", "f", "F", "false", "False", "FALSE")
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_CHOOSE_WHERE = ("kubeconfig", "context", "cluster", "user", "namespace", "selector", "field-selector")
_MAX_CONCURRENCY = 256
_LONGEST_TIMEOUT = 24 * 3600
_DEFAULTS = {
    name.replace("-", "_"): None if flag.value else name == "allow-missing-template-keys"
    for name, flag in FLAGS.items()
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Return the flags' values, with the positional arguments in the attribute `words`."""
    pairs = list(flags_and_words(argv))
    if flag_without_value := next((flag for flag, value in pairs if flag and value == "--"), None):
        raise UsageError(f'--{flag_without_value.name} needs a value, and "--" cannot be one')
    words = [value for flag, value in pairs if not flag]
    flags = [f"--{flag.name}={value}" for flag, value in pairs if flag]
    parser = _parser(frozenset(flag for flag, _ in pairs if flag))
    extras = {"words": words, "detached": detached_values(argv), "overridden": _overridden(pairs)}
    return parser.parse_args(flags, argparse.Namespace(**extras, **_DEFAULTS))


def _overridden(pairs: Sequence[tuple[Flag | None, str]]) -> dict[str, str]:
    """Return the last value of each flag that chooses where to write, and is given different values."""
    given = {name: [value for flag, value in pairs if flag is FLAGS[name]] for name in _CHOOSE_WHERE}
    return {name: values[-1] for name, values in given.items() if len(set(values)) > 1}


def flags_and_words(argv: Sequence[str]) -> Iterator[tuple[Flag | None, str]]:
    """Yield each flag with its value, and each positional argument with None in place of a flag.

    argparse alone would reject `--overwrite=false`, and would take the word after `--dry-run` as its value.
    """
    rest, takes_files = iter(argv), "--files" in argv
    for word in rest:
        # pre-commit puts no "--" before its files, and a file's name may start with a dash.
        if takes_files and "." in word and os.path.lexists(word):
            yield None, word
        elif word == "--":
            yield from ((None, word) for word in rest)
        elif word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            flag = FLAGS.get(name.replace("_", "-")) or _unknown(f"--{name}")
            yield flag, value if equals else _lone_value(flag, rest)
        elif word.startswith("-") and word != "-":
            yield from _short_flags(word[1:], rest)
        else:
            yield None, word


def detached_values(argv: Sequence[str]) -> dict[str, str]:
    """Return each word that looks like the value of the flag before it, with the two joined by "=".

    As in kubectl, the word is not read as the flag's value, since `server` could also be an object's name.
    """
    return {
        word: f"{spelling}={word}"
        for spelling, word in itertools.pairwise(argv)
        if spelling.startswith("--") and (flag := FLAGS.get(spelling[2:])) and flag.bare not in (None, BARE)
        if word in ("true", "false", *flag.value.split("|")) and word
    }


def without_secrets(argv: Sequence[str]) -> str:
    """Return the command line for saving, without --token, --reason, --render or the logins in URLs.

    Each flag is first normalized to one spelling, so that no other spelling can let a secret through.
    """
    words = (word for flag, value in flags_and_words(argv) for word in _as_kept(flag, value))
    return " ".join(["kubectl safelabel", *map(shell_word, words)])


def _as_kept(flag: Flag | None, value: str) -> list[str]:
    """Return the words to save for one flag or positional argument."""
    if not flag:
        return [value]
    if flag.name in ("reason", "token", "render"):
        return []
    if flag.name == "server" or "://" in value:
        value = ",".join(map(without_login, re.split(r",(?=\w+://)", value)))
    if value == flag.bare:
        return [f"--{flag.name}"]
    return [f"-{flag.short}", value] if flag.short and flag.value else [f"--{flag.name}={value}"]


@functools.cache
def _parser(flags: frozenset[Flag]) -> argparse.ArgumentParser:
    """Return a parser for only these flags, because declaring every flag takes longer than parsing."""
    # With no width, argparse would import shutil to measure the terminal, for a help that it never prints.
    formatter = functools.partial(argparse.HelpFormatter, width=80)
    parser = _Parser(add_help=False, allow_abbrev=False, formatter_class=formatter)
    for flag in flags:
        convert = _CONVERTERS.get(flag.name, str if flag.value else _boolean)
        parser.add_argument(f"--{flag.name}", type=convert, action="append" if flag.repeats else "store")
    return parser


def _short_flags(letters: str, rest: Iterator[str]) -> Iterator[tuple[Flag, str]]:
    """Yield one word's short flags and their values, as in `-ojson`, `-o=json`, `-o json`, `-Rf dir`."""
    while letters:
        flag, letters = SHORT_FLAGS.get(letters[0]) or _unknown(f"-{letters[0]}"), letters[1:]
        if letters.startswith("=") or (letters and flag.bare is None):
            yield flag, letters.removeprefix("=")
            return
        yield flag, _lone_value(flag, rest)


def _lone_value(flag: Flag, rest: Iterator[str]) -> str:
    """Return the value of a flag with none attached: its implied value, or else the next word."""
    value = next(rest, None) if flag.bare is None else flag.bare
    if value is None:
        raise UsageError(f"--{flag.name} needs a value: {flag.value}")
    return value


def _unknown(spelling: str) -> NoReturn:
    likely = nearest(spelling[2:], FLAGS)
    raise UsageError(f"unknown flag {spelling}" + (f"; did you mean --{likely}?" if likely else ""))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message.removeprefix("argument "))


def _expected(what: str, text: str) -> argparse.ArgumentTypeError:
    return argparse.ArgumentTypeError(f"expected {what}, not {quoted(text)}")


def _boolean(text: str) -> bool:
    if text not in _TRUE + _FALSE:
        raise _expected("true or false", text)
    return text in _TRUE


def _one_of(*choices: str) -> Callable[[str], str]:
    def convert(text: str) -> str:
        if text not in choices:
            raise _expected(" or ".join(choices), text)
        return text

    return convert


def _dry_run(text: str) -> str:
    """Return the --dry-run mode, accepting the older true and false for "client" and "none"."""
    modern = "client" if text in _TRUE else "none" if text in _FALSE else text
    return _one_of("none", "client", "server")(modern)


def _number(least: int, most: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (re.fullmatch("[0-9]{1,9}", text) and least <= int(text) <= most):
            raise _expected(f"a number from {least} to {most}", text)
        return int(text)

    return convert


def _duration(text: str) -> float:
    """Return the seconds in a Go duration such as `1m30s`, or in a bare number, up to a day."""
    part = r"([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|ms|s|m|h)"
    with_unit = f"{text}s" if text.isdecimal() else text
    if not re.fullmatch(f"({part})+", with_unit):
        raise _expected("a duration such as 30s or 2m", text)
    return min(sum(float(n) * _SECONDS[unit] for n, unit in re.findall(part, with_unit)), _LONGEST_TIMEOUT)


def _codes(text: str) -> list[str]:
    for code in text.split(","):
        if code not in CODES:
            raise argparse.ArgumentTypeError(
                f"no finding has the code {quoted(code)}; did you mean {nearest(code, CODES, 0)}?"
            )
    return text.split(",")


def _waivers(text: str) -> list[str]:
    for code, colon, target in (waiver.partition(":") for waiver in text.split(",")):
        _codes(code)
        if colon and not re.fullmatch(r"[\w.-]+/[^/]+", target):
            raise _expected("CODE or CODE:TYPE/NAME", code + colon + target)
    return text.split(",")


def _resource_version(text: str) -> str:
    if not text.strip("0 "):  # The server would treat "" or "0" as "any version".
        raise _expected("the object's metadata.resourceVersion", text)
    return text


_CONVERTERS: dict[str, Callable[[str], object]] = {
    "allow": _waivers,
    "fail-on": _codes,
    "concurrency": _number(1, _MAX_CONCURRENCY),
    "dry-run": _dry_run,
    "for": lambda text: tuple(dict.fromkeys(map(_one_of(*FOR_PARTS), text.split(",")))),
    "request-timeout": _duration,
    "timeout": _duration,
    "resource-version": _resource_version,
    "v": _number(0, 1000),
}
