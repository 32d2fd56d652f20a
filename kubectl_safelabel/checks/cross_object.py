"""What shows only across objects: selectors that miss what they were meant for, or catch too much."""

import functools
import re
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from kubectl_safelabel.checks.check_findings import has_placeholder
from kubectl_safelabel.core.document import Layout
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.kinds.recognition import plain_ref
from kubectl_safelabel.core.labels.advice import closest
from kubectl_safelabel.core.labels.controller_labels import CONTROLLER_LABELS
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Path, Ref, labels_at
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.selection.selections import Selection, selections, selector_fields_of
from kubectl_safelabel.core.selection.selector_fields import MatchRule, SelectorForm
from kubectl_safelabel.core.selection.selectors import NOTHING, Requirement, Selector
from kubectl_safelabel.core.text import listed

_JOBS = ("Job.batch", "CronJob.batch")
_SHORTEST_SLIP = 4


class Target(NamedTuple):
    """An object, or the pods of a template."""

    ref: Ref
    labels: Labels
    folder: str
    selects: Labels  # A Service's own selector, which a monitor may repeat by mistake.

    def __str__(self) -> str:
        return f"the pods of {self.ref}" if self.ref.type in TEMPLATE_FIELDS else str(self.ref)


class _Targets:
    """Those of one type, by each thing that could lead to them."""

    def __init__(self, targets: list[Target]) -> None:
        self.all, self._index = targets, dict[Hashable, list[Target]]()
        for target in targets:
            for clue in {
                target.ref.name,
                *target.labels.items(),
                *target.labels.values(),
                *target.selects.items(),
            }:
                self._index.setdefault(clue, []).append(target)

    def matching(self, selector: Selector) -> Iterator[Target]:
        lists = [self._index.get((r.key, r.values[0]), []) for r in selector.requirements if _is_equality(r)]
        return (target for target in min(lists, key=len, default=self.all) if selector.matches(target.labels))

    def near(self, name: str, wanted: Labels) -> Iterator[Target]:
        def leads(key: str, value: str) -> list[Target]:
            slips = (
                target for variant in _variants(value) for target in self._by_variant.get((key, variant), ())
            )
            return [*self._index.get(value, ()), *self._index.get((key, value), ()), *slips]

        yield from self._index.get(name, ())
        # Each label must lead to a near miss, so the rarest will do.
        if wanted:
            yield from leads(*min(wanted.items(), key=lambda label: len(self._index.get(label[1], ()))))

    @functools.cached_property
    def _by_variant(self) -> dict[tuple[str, str], list[Target]]:
        index: dict[tuple[str, str], list[Target]] = {}
        for target in self.all:
            for key, value in target.labels.items():
                for variant in _variants(value):
                    index.setdefault((key, variant), []).append(target)
        return index


class CrossObjectCheck:
    """Keeps only the labels and the selectors of what it is shown."""

    def __init__(self) -> None:
        self._targets: dict[str, list[Target]] = {}
        self._patched: set[tuple[str, str]] = set()
        self._selections: list[tuple[Selection, str, Callable[[], Place]]] = []

    def add(self, body: Json, path: Path, layout: Layout, folder: str, is_patch: bool) -> None:
        ref = plain_ref(body)
        field = TEMPLATE_FIELDS.get(ref.type, OWN_LABELS)
        labels = {key: str(value) for key, value in labels_at(body, field).items()}
        if is_patch:
            self._patched.update(labels.items())
            return
        type_ = "Pod" if field != OWN_LABELS else ref.type
        own = labels_at(body, "spec.selector") if type_ == "Service" else {}
        selects = {key: str(value) for key, value in own.items()}
        self._targets.setdefault(type_, []).append(Target(ref, labels, folder, selects))
        if type_ != "Pod" and selector_fields_of(type_):
            for selection in filter(_should_match, selections(body)):
                place = functools.partial(_place, layout, (*path, *selection.path))
                self._selections.append((selection._replace(ref=ref), folder, place))

    def findings(self, added_keys: set[str]) -> Iterator[Finding]:
        """`added_keys` are those that kustomize may put on any object."""
        index = functools.cache(lambda type_: _Targets(self._targets.get(type_, [])))
        for selection, folder, place in self._selections:
            targets = index(selection.selector_field.selects)
            known = [r for r in selection.selector.requirements if not self._comes_later(r, added_keys)]
            if _matches_nothing(selection, Selector((tuple(known),)), targets):
                found = _near_miss(selection, known, targets, folder)
            else:
                found = (
                    _job(selection, targets, folder)
                    if selection.selector_field.rule is MatchRule.ENDPOINTS
                    else None
                )
            if found:
                code, message, fix = found
                yield Finding(
                    Severity.WARNING, code, f"{selection.ref}: {message}", fix, selection.entry(), place()
                )

    def _comes_later(self, requirement: Requirement, added_keys: set[str]) -> bool:
        key = requirement.key
        is_patched = any((key, value) in self._patched for value in requirement.values)
        return (
            is_patched
            or key in added_keys
            or key in CONTROLLER_LABELS
            or any(map(has_placeholder, (key, *requirement.values)))
        )


def _should_match(selection: Selection) -> bool:
    """An affinity or a narrowed selector may well match nothing."""
    selector_field = selection.selector_field
    is_plain = selector_field.form in (SelectorForm.MAP, SelectorForm.SELECTOR) and selection.is_parsed
    return is_plain and selector_field.message.code != "scheduling" and not selector_field.only


def _place(layout: Layout, path: Path) -> Place:
    return layout.token(path, of_key=True).place


def _is_equality(requirement: Requirement) -> bool:
    return requirement.operator == "In" and len(requirement.values) == 1


def _is_in_scope(selection: Selection, target: Target) -> bool:
    scope = selection.scope
    return not target.ref.namespace or scope.selector != NOTHING or target.ref.namespace in scope.names


def _is_nearby(selection: Selection, folder: str, target: Target) -> bool:
    """Files that name no namespace belong together only if they lie together."""
    if selection.ref.namespace and selection.ref.namespace == target.ref.namespace:
        return True
    is_twin = (
        target.ref.name == selection.ref.name
        and folder.rpartition("/")[0] == target.folder.rpartition("/")[0]
    )
    return _is_in_scope(selection, target) and (folder == target.folder or is_twin)


def _matches_nothing(selection: Selection, selector: Selector, targets: _Targets) -> bool:
    return bool(selector.requirements) and not any(
        _is_in_scope(selection, target) for target in targets.matching(selector)
    )


def _near_miss(
    selection: Selection, known: list[Requirement], targets: _Targets, folder: str
) -> tuple[str, str, str] | None:
    wanted = {r.key: r.values[0] for r in known if _is_equality(r)}
    # A policy's peers, and a Prometheus's monitors, are named after other things than it is.
    goes_by_name = selection.path == ("spec", "selector") or selection.selector_field.own
    for target in targets.near(selection.ref.name, wanted):
        if not _is_nearby(selection, folder, target) or any(
            map(has_placeholder, (*target.labels, *target.labels.values()))
        ):
            continue
        lacking = {key: value for key, value in wanted.items() if target.labels.get(key) != value}
        instead = [_instead(key, value, target.labels, wanted) for key, value in lacking.items()]
        if lacking and all(instead):
            why = f"there is {listed([str(label) for label in instead])} on {target}"
        elif lacking and wanted.items() <= target.selects.items():
            why = f"that is what {target} selects, and not how it is labeled"
        elif lacking and goes_by_name and target.ref.name == selection.ref.name:
            why = f"{listed([f'{key}={value}' for key, value in lacking.items()])} is not on {target}"
        else:
            continue
        return (
            "selects-nothing",
            f"{selection.field} matches nothing in these files, and {why}",
            "make the two agree",
        )
    return None


def _instead(key: str, value: str, labels: Labels, wanted: Labels) -> str | None:
    """The label that was probably meant: the same value under another key, or a slip in the value."""
    own = labels.get(key)
    if own is None:
        others = (other for other, theirs in labels.items() if theirs == value and other not in wanted)
        return next((f"{other}={value}" for other in others if value not in ("", "true", "false")), None)
    is_sibling = (
        re.sub("[0-9]", "", own) == re.sub("[0-9]", "", value) or own.rpartition("-")[0] == value[:-2]
    )
    return (
        f"{key}={own}"
        if not is_sibling and _variants(own) & _variants(value) and closest(value, [own.lower()])
        else None
    )


def _variants(value: str) -> set[str]:
    """Two values that are one slip apart share one of these."""
    value = value.lower()
    return (
        {value, *(value[:n] + value[n + 1 :] for n in range(len(value)))}
        if _SHORTEST_SLIP <= len(value) < 64
        else set()
    )


def _job(selection: Selection, targets: _Targets, folder: str) -> tuple[str, str, str] | None:
    matching = [
        target for target in targets.matching(selection.selector) if _is_nearby(selection, folder, target)
    ]
    jobs = list(dict.fromkeys(str(target) for target in matching if target.ref.type in _JOBS))
    if jobs and any(target.ref.type not in _JOBS for target in matching):
        return (
            "selects-job",
            f"it also selects {listed(jobs)}, which may then get its traffic",
            "label those differently",
        )
    return None
