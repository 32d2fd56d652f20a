"""Helpers for wording messages, and for putting untrusted text into them safely."""

import json
import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence, Sized

_LONGEST_QUOTE = 80
# GitHub Actions obeys "##[" anywhere in a line, Azure Pipelines "##vso[", and TeamCity "##teamcity[".
_LOG_COMMAND = r"##(?=[A-Za-z]*\[)"
_NAMED = {" ": "a space", "\t": "a tab", "\n": "a newline", "\r": "a carriage return"}


def escaped(text: str) -> str:
    """Return the text so that it cannot move the cursor, add a line, hide, or give a CI job a command."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    if "::" in text:  # GitHub Actions obeys any line that starts with this.
        text = re.sub(r"^(\s*):(?=:)", r"\1\\x3a", text)
    return re.sub(_LOG_COMMAND, r"#\\x23", text) if "##" in text else text


def as_json(data: object) -> str:
    """Return the data as indented JSON, in which no text can give a CI job a command."""
    return re.sub(_LOG_COMMAND, r"#\\u0023", json.dumps(data, indent=2))


def quoted(text: str) -> str:
    """Return the text escaped and in double quotes, shortened first if it is over 80 characters."""
    shown = text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."
    return '"' + escaped(shown.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def quoted_or_absent(value: str | None) -> str:
    """Return a label's value in quotes, or the words "no such label" for None."""
    return "no such label" if value is None else quoted(str(value))


def character_name(char: str) -> str:
    """Return a name for the character that identifies it even if it is invisible or resembles another."""
    if char in _NAMED:
        return _NAMED[char]
    if char.isascii() and char.isprintable():
        return quoted(char)
    name = unicodedata.name(char, "unprintable character").lower()
    return f"{name} (U+{ord(char):04X})"


def shell_word(word: str) -> str:
    """Return the word quoted for a suggested command, so that a shell reads it as one literal word."""
    return shlex.quote(escaped(word))


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the known word that is most similar to `word`, or None if none reaches the cutoff."""
    import difflib  # Only a mistake needs it.

    return next(iter(difflib.get_close_matches(word, list(known), 1, cutoff)), None)


def without_login(url: str) -> str:
    """Return the URL without its user name, password and query, any of which may be a secret."""
    return re.sub(r"^(\w+://)?.*@", r"\1", url, flags=re.S).partition("?")[0]


def plural(noun: str) -> str:
    """Return the noun's regular English plural, in lower case."""
    noun = noun.lower()
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Return the count with its noun, as in `1 pod` or `2 pods`."""
    return f"{count} {noun}" if count == 1 else f"{count} {plural(noun)}"


def it_or_them(things: Sized) -> str:
    return "it" if len(things) == 1 else "them"


def listed(names: Sequence[str], most: int = 3) -> str:
    """Return the names as a phrase that shows at most `most` of them, as in `a, b, c and 7 more`."""
    shown = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
