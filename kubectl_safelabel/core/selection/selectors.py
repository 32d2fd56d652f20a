"""Label selectors, matched as the API server matches them."""

import functools
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.sites import Blank, Form, Site
from kubectl_safelabel.core.kinds.table import kind_of
from kubectl_safelabel.core.labels.syntax import key_problem, value_problem
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.text import quoted


class Requirement(NamedTuple):
    key: str
    operator: str  # As in a manifest: In, NotIn, Exists, DoesNotExist, Gt or Lt.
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
            case "Gt" | "Lt" if len(self.values) == 1:
                number, bound = _integer(value), _integer(self.values[0])
                if number is not None and bound is not None:
                    return number > bound if self.operator == "Gt" else number < bound
        return False


class Selector(NamedTuple):
    """Matches when all the requirements of any one term hold."""

    terms: tuple[tuple[Requirement, ...], ...]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return any(all(requirement.matches(labels) for requirement in term) for term in self.terms)

    @property
    def keys(self) -> set[str]:
        return {requirement.key for term in self.terms for requirement in term}


EVERYTHING = Selector(((),))
NOTHING = Selector(())

_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}
_WORD = r"[^\s=!<>(),]"
_COMMA_OUTSIDE_BRACKETS = r",(?![^(]*\))"


def selector_at(site: Site, value: Any) -> Selector:
    """The selector in a manifest. Each kind has its own rule for one that is empty or missing."""
    if not isinstance(value, dict):
        return EVERYTHING if site.blank is Blank.IF_EMPTY_OR_MISSING else NOTHING
    pairs = value if site.form is Form.MAP_SELECTOR else labels_at(value, "matchLabels")
    term = [Requirement(key, "In", (label,)) for key, label in pairs.items()]
    if site.form is not Form.MAP_SELECTOR:
        term += map(_expression, [*_list(value, "matchExpressions"), *_list(value, "matchFields")])
    return Selector((tuple(term),)) if term or site.blank is not Blank.NEVER else NOTHING


def own_selector(body: Json) -> Selector:
    """What the object runs, serves or configures."""
    kind = kind_of(Ref.of(body))
    return selector_at(kind.selector, dig(body, kind.selector.path)) if kind and kind.selector else NOTHING


def node_selector(body: Json) -> Selector:
    """Where a pod, or a workload's pods, may run: the node selector, and any one required affinity term."""
    kind = kind_of(Ref.of(body))
    found = (
        [(site, value) for site, _, value in kind.sites.find(body) if site.picks == "Node"] if kind else []
    )
    always = tuple(
        r
        for site, value in found
        if site.form is Form.MAP_SELECTOR
        for r in selector_at(site, value).terms[0]
    )
    affinity = [selector_at(site, value) for site, value in found if site.form is Form.NODE_TERM]
    return Selector(tuple(always + term for term in any_of(affinity or [EVERYTHING]).terms))


def any_of(selectors: Iterable[Selector]) -> Selector:
    return Selector(tuple(term for selector in selectors for term in selector.terms))


def _expression(value: Any) -> Requirement:
    return Requirement(str(dig(value, "key")), str(dig(value, "operator")), tuple(_list(value, "values")))


def _list(value: Any, key: str) -> list[Any]:
    items = dig(value, key)
    return items if isinstance(items, list) else []


@functools.cache  # With -f, it is asked for once for each object.
def parse_selector(text: str) -> Selector:
    """The selector that `-l` takes."""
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


def _bad(text: str, problem: str) -> Fault:
    forms = "write requirements such as k=v, k!=v, k, !k or 'k in (a,b)', with commas between them"
    return Fault("bad-selector", f"selector {quoted(text)}: {problem}", forms)


def _integer(text: str | None) -> int | None:
    if text is None or not re.fullmatch(r"[-+]?0*[0-9]{1,19}", text):
        return None
    return int(text) if -(2**63) <= int(text) < 2**63 else None
