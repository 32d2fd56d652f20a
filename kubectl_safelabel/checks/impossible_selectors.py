"""Rules for selectors that can match nothing, whichever objects exist."""

from collections.abc import Iterable, Iterator, Sequence

from kubectl_safelabel.checks.check_findings import CheckFinding, Origin
from kubectl_safelabel.core.kinds.path_tree import PathTree, expand_braces
from kubectl_safelabel.core.objects import Json, Path, type_in
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.selections import Selection, node_selector, pod_spec_path, selections
from kubectl_safelabel.core.selection.selector_fields import MatchRule, SelectorForm
from kubectl_safelabel.core.selection.selectors import Requirement
from kubectl_safelabel.core.text import listed

_CODE = "bad-selector"
_COMPARISONS = ("Gt", "Lt", "Gte", "Lte")
_GATEWAYS = expand_braces(
    "{Gateway.gateway.networking.k8s,ListenerSet.gateway.networking.k8s,XListenerSet.gateway.networking.x-k8s}.io"
)
_ALLOWED_NAMESPACES = PathTree(
    (path, None)
    for path in expand_braces("spec.{listeners.*.allowedRoutes,allowedListeners}.namespaces.from")
)


def check_missing_selectors(body: Json) -> Iterator[CheckFinding]:
    """Yield a finding for each part of a Gateway that has `from: Selector` and no selector."""
    if type_in(body) not in _GATEWAYS:
        return
    for _, path, namespaces in _ALLOWED_NAMESPACES.find(body, or_missing=False):
        if namespaces["from"] == "Selector" and namespaces.get("selector") is None:
            message = "from is Selector, but there is no selector beside it, so no namespace is allowed"
            yield CheckFinding(path, _CODE, message, "add the selector, or write from: Same or from: All")


def check_contradictions(body: Json, origin: Origin) -> Iterator[CheckFinding]:
    """Yield a warning for each selector with requirements that no labels can meet together."""
    placements: dict[Path, list[Selection]] = {}
    reported: set[Path] = set()  # One field can give two selections, as a Cilium selector does.
    for selection in selections(body):
        if selection.selector_field.rule is MatchRule.PLACEMENT:
            placements.setdefault(pod_spec_path(selection), []).append(selection)
        if selection.path not in reported and (clash := _clash_in_every(selection.selector.terms, origin)):
            reported.add(selection.path)
            yield _contradiction(selection.path, "this selector can match nothing", clash)
    for placement in placements.values():
        if reported.isdisjoint(selection.path for selection in placement):
            yield from _check_placement(placement, origin)


def _check_placement(placement: list[Selection], origin: Origin) -> Iterator[CheckFinding]:
    """Yield a warning if a pod's nodeSelector contradicts every term of its required node affinity."""
    maps = [selection for selection in placement if selection.selector_field.form is SelectorForm.MAP]
    if maps and (clash := _clash_in_every(node_selector(placement).terms, origin)):
        yield _contradiction(maps[0].path, "no node can fit both nodeSelector and the node affinity", clash)


def _contradiction(path: Path, problem: str, clash: list[Requirement]) -> CheckFinding:
    message = f"{problem}, because {listed(list(map(str, clash)))} cannot hold together"
    fix = "remove or change one of these requirements"
    return CheckFinding(path, _CODE, message, fix, of_key=True, severity=Severity.WARNING, key=clash[0].key)


def _clash_in_every(terms: Iterable[Sequence[Requirement]], origin: Origin) -> list[Requirement]:
    """Return the requirements that clash in the first term, or none if any of the terms can match."""
    clashes = [_clash(term, origin) for term in terms]
    return clashes[0] if clashes and all(clashes) else []


def _clash(term: Sequence[Requirement], origin: Origin) -> list[Requirement]:
    """Return the requirements on one key that no value of that key can meet, or none if there are none."""
    by_key: dict[str, list[Requirement]] = {}
    for requirement in term:
        by_key.setdefault(requirement.key, []).append(requirement)
    for key, requirements in by_key.items():
        if len(requirements) == 1:
            continue
        # A requirement that cannot be met even by itself is malformed, which another rule reports.
        sound = [each for each in requirements if _is_literal(each, origin) and _can_hold(key, [each])]
        if not _can_hold(key, sound):
            return sound
    return []


def _is_literal(requirement: Requirement, origin: Origin) -> bool:
    """Return False if the requirement has a wildcard or a placeholder, which could stand for any value."""
    texts = (requirement.key, *requirement.values)
    return requirement.operator != "Like" and not any(map(origin.is_placeholder, texts))


def _can_hold(key: str, requirements: list[Requirement]) -> bool:
    """Return True if the key's absence, or some value of it, meets all the requirements.

    It is enough to try the values that they name, one that they do not, and the numbers beside each bound.
    """
    values = [value for requirement in requirements for value in requirement.values]
    tried = [*values, "-".join(["other", *values])]
    for requirement in requirements:
        if requirement.operator in _COMPARISONS:
            bounds = (int(value) for value in requirement.values if value.isdecimal() and len(value) < 20)
            # NotIn compares text, so it excludes "5" but not "05".
            tried += (f"0{bound + step}" for bound in bounds for step in (-1, 0, 1))
    label_sets = [{}, *({key: value} for value in tried)]
    return any(all(requirement.matches(labels) for requirement in requirements) for labels in label_sets)
