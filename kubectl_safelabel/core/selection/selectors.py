"""Label selectors, parsed and matched as the API server does."""

import fnmatch
import functools
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from operator import ge, gt, le, lt
from typing import Any, NamedTuple

from kubectl_safelabel.core.labels.syntax import key_problem, value_problem
from kubectl_safelabel.core.objects import dig, labels_at, list_at, texts_at
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import quoted

# Gte and Lte are Karpenter's.
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {"Gt": gt, "Lt": lt, "Gte": ge, "Lte": le}


class Requirement(NamedTuple):
    """One condition of a selector, on one label key."""

    key: str
    operator: str  # As in a manifest, such as In, Exists or Gt, or else Like for wildcards.
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Like":
                values = (labels[key] for key in fnmatch.filter(labels, self.key))
                return any(fnmatch.fnmatchcase(str(value), like) for value in values for like in self.values)
            case name if name in _COMPARISONS and len(self.values) == 1:
                number, bound = _integer(value), _integer(self.values[0])
                return number is not None and bound is not None and _COMPARISONS[name](number, bound)
        return False

    def __str__(self) -> str:
        """Return the requirement in the syntax of `-l`."""
        key, values = self.key, ",".join(self.values)
        one = {"In": "=", "Like": "=", "NotIn": "!=", "Gt": ">", "Lt": "<", "Gte": ">=", "Lte": "<="}.get(
            self.operator
        )
        if one and len(self.values) == 1:
            return f"{key}{one}{values}"
        return {"Exists": key, "DoesNotExist": f"!{key}"}.get(
            self.operator, f"{key} {self.operator.lower()} ({values})"
        )


class Selector(NamedTuple):
    """A selector made of alternative terms. It matches if all the requirements of any one term hold."""

    terms: tuple[tuple[Requirement, ...], ...]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return any(all(requirement.matches(labels) for requirement in term) for term in self.terms)

    @property
    def requirements(self) -> list[Requirement]:
        """Return the requirements of all the terms."""
        return [requirement for term in self.terms for requirement in term]

    @property
    def keys(self) -> set[str]:
        """Return the label keys that the requirements name."""
        return {requirement.key for term in self.terms for requirement in term}

    def reads(self, keys: Collection[str]) -> bool:
        """Return True if the selector names any of these keys, directly or through a wildcard."""
        return any(key in keys or (is_pattern(key) and fnmatch.filter(keys, key)) for key in self.keys)

    def rekeyed(self, new_key: Callable[[str], str | None]) -> "Selector":
        """Return a copy with each key mapped by `new_key`, dropping requirements whose key maps to None."""
        return Selector(
            tuple(tuple(r._replace(key=key) for r in term if (key := new_key(r.key))) for term in self.terms)
        )

    def with_wildcards(self) -> "Selector":
        """Return a copy in which `*` and `?` in an In requirement act as wildcards."""

        def like(r: Requirement) -> Requirement:
            return (
                r._replace(operator="Like")
                if r.operator == "In" and is_pattern(r.key + "".join(r.values))
                else r
            )

        return Selector(tuple(tuple(map(like, term)) for term in self.terms))


EVERYTHING = Selector(((),))
NOTHING = Selector(())

_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}
_WORD = r"[^\s=!<>(),]"
_COMMA_OUTSIDE_BRACKETS = r",(?![^(]*\))"


def label_selector(value: Any) -> Selector:
    """Return the selector for a map of matchLabels, matchExpressions and matchFields.

    An empty map selects everything, and a missing map selects nothing.
    """
    if not isinstance(value, dict):
        return NOTHING
    term = [Requirement(key, "In", (str(label),)) for key, label in labels_at(value, "matchLabels").items()]
    for name in ("matchExpressions", "matchFields"):
        term += map(_expression, list_at(value, name)) if name in value else ()
    return Selector((tuple(term),))


def is_pattern(text: str) -> bool:
    """Return True if the text holds a wildcard."""
    return "*" in text or "?" in text


def any_of(selectors: Iterable[Selector]) -> Selector:
    """Return a selector that matches whatever any of these selectors matches."""
    return Selector(tuple(term for selector in selectors for term in selector.terms))


def _expression(value: Any) -> Requirement:
    return Requirement(
        str(dig(value, "key")), str(dig(value, "operator") or "In"), tuple(texts_at(value, "values"))
    )


@functools.cache  # With -f, the same selector is needed once for each object.
def parse_selector(text: str) -> Selector:
    """Parse a selector in the syntax of `-l`, or raise an error that says what is wrong."""
    return Selector((tuple(_requirement(p.strip(), text) for p in re.split(_COMMA_OUTSIDE_BRACKETS, text)),))


def _requirement(part: str, text: str) -> Requirement:
    if found := re.fullmatch(rf"(!?)\s*({_WORD}+)", part):
        requirement = Requirement(found[2], "DoesNotExist" if found[1] else "Exists")
    elif found := (
        re.fullmatch(rf"({_WORD}+)\s*(==?|!=|[<>])\s*({_WORD}*)", part)
        or re.fullmatch(rf"({_WORD}+)\s+(in|notin)\s*\(([^()]*)\)", part)
    ):
        values = tuple(value.strip() for value in found[3].split(","))
        requirement = Requirement(found[1], _OPERATORS[found[2]], values)
    else:
        raise _bad(text, f"{quoted(part)} is not a requirement" if part else "a requirement is empty")
    for problem in (key_problem(requirement.key), *map(value_problem, requirement.values)):
        if problem:
            raise _bad(text, problem)
    if requirement.operator in ("Gt", "Lt") and _integer(requirement.values[0]) is None:
        raise _bad(text, '">" and "<" compare with a whole number')
    return requirement


def _bad(text: str, problem: str) -> ReportedError:
    forms = "write requirements such as k=v, k!=v, k, !k or 'k in (a,b)', with commas between them"
    return ReportedError("bad-selector", f"selector {quoted(text)}: {problem}", forms)


def _integer(text: str | None) -> int | None:
    """Return the text as a signed 64-bit integer, or None if it is not one."""
    if text is None or not re.fullmatch(r"[-+]?0*[0-9]{1,19}", text):
        return None
    return int(text) if -(2**63) <= int(text) < 2**63 else None
