"""The syntax of label keys and values, with explanations of errors and suggested corrections."""

import re
import unicodedata
from typing import NamedTuple

from kubectl_safelabel.core.text import character_name, quoted


class Rule(NamedTuple):
    """The syntax of one sort of name, such as a label value or a DNS subdomain."""

    longest: int
    stray: re.Pattern[str]  # Matches any character that is not allowed.
    allowed: str  # The allowed characters, in words for a message.
    dotted: bool = False  # Whether each part between dots must start and end with a letter or digit.
    lettered: bool = False  # Whether the text must start with a letter.


WORD = Rule(63, re.compile(r"[^A-Za-z0-9._-]"), 'letters, digits, "-", "_" and "."')
DNS_SUBDOMAIN = Rule(253, re.compile(r"[^a-z0-9.-]"), 'lowercase letters, digits, "-" and "."', dotted=True)
DNS_LABEL = Rule(63, re.compile(r"[^a-z0-9-]"), 'lowercase letters, digits and "-"')

_BAD_DOT = re.compile(r"(?<=[.-])\.|\.(?=-)")


def syntax_error(text: str, rule: Rule, offset: int = 0) -> str | None:
    """Return how the text breaks the rule, as the end of a sentence, or None if the text is valid.

    Positions in the message count from `offset` + 1.
    """

    def at(index: int) -> str:
        return f"has {character_name(text[index])} at position {offset + index + 1}"

    if not text:
        return "is empty"
    if stray := rule.stray.search(text):
        return f"{at(stray.start())}, but may hold only {rule.allowed}"
    if len(text) > rule.longest:
        return f"is {len(text)} characters long, but the limit is {rule.longest}"
    if rule.lettered and not text[0].isalpha():
        return f"{at(0)}, but must start with a letter"
    if not text[0].isalnum():
        return f"{at(0)}, but must start with a letter or digit"
    if not text[-1].isalnum():
        return f"{at(len(text) - 1)}, but must end with a letter or digit"
    if rule.dotted and (dot := _BAD_DOT.search(text)):
        return f"{at(dot.start())}, but a dot needs a letter or digit on each side"
    return None


def value_problem(value: str) -> str | None:
    """Return the reason that a label value is invalid, or None. An empty value is valid."""
    problem = value and syntax_error(value, WORD)
    return f"value {quoted(value)} {problem}" if problem else None


def key_problem(key: str) -> str | None:
    """Return the reason that a label key is invalid, or None."""
    prefix, slash, name = key.partition("/")
    if not slash:
        problem = syntax_error(key, WORD)
        return problem and f"key {quoted(key)} {problem}"
    if problem := syntax_error(prefix, DNS_SUBDOMAIN):
        return f"the prefix of key {quoted(key)} {problem}"
    problem = syntax_error(name, WORD, offset=len(prefix) + 1)
    return problem and f"the name after the prefix in key {quoted(key)} {problem}"


def nearest_valid(text: str, rule: Rule) -> str | None:
    """Return the closest text that follows the rule, or None if nothing of the text would be left."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    # Helm, too, turns the "+" of a semantic version into "_".
    text = text.replace("+", "_") if rule is WORD else text.lower()
    text = "-".join(filter(None, rule.stray.split(text)))
    if rule.dotted:
        text = ".".join(filter(None, (part.strip("-") for part in text.split("."))))
    return text.lstrip("._-" + "0123456789" * rule.lettered)[: rule.longest].rstrip("._-") or None


def nearest_valid_value(value: str) -> str | None:
    """Return the closest valid label value, or None if nothing of the value would be left."""
    return value and nearest_valid(value, WORD)


def nearest_valid_key(key: str) -> str | None:
    """Return the closest valid label key, or None if nothing of the key's name would be left."""
    prefix, _, name = key.strip("/").partition("/")
    if not name:
        return nearest_valid(prefix, WORD)
    good_prefix, good_name = nearest_valid(prefix, DNS_SUBDOMAIN), nearest_valid(name, WORD)
    return f"{good_prefix}/{good_name}" if good_prefix and good_name else good_name


def belongs_in_annotation(value: str) -> bool:
    """Return True for an email address, a URL or a long text, which no valid label could keep intact."""
    return "@" in value or "://" in value or len(value) > WORD.longest
