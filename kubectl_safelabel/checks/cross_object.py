"""Rules for selectors in files that miss what they were meant to select, or select too much."""

import functools
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.checks.check_findings import has_placeholder
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.kinds.recognition import plain_ref
from kubectl_safelabel.core.labels.advice import closest
from kubectl_safelabel.core.objects import (
    Json,
    Labels,
    Ref,
    controller_of,
    labels_at,
    replaced,
    type_in,
)
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_template_pod
from kubectl_safelabel.core.selection.selections import Selection, selections, selector_fields_of
from kubectl_safelabel.core.selection.selector_fields import MatchRule, SelectorForm
from kubectl_safelabel.core.selection.selectors import NOTHING, Requirement, Selector
from kubectl_safelabel.core.text import listed

_JOBS = ("Job.batch", "CronJob.batch")
_SHORTEST_TYPO = 4  # In a shorter value, one changed letter usually means another value.


def selector_effects(objects: Sequence[Json], cache: ObjectCache) -> Iterator[Effect]:
    """Yield a warning for each selector that nearly matches something, or that also selects a Job's pods."""
    index = functools.cache(lambda type_: _TargetIndex([_target(body, cache) for body in cache.all(type_)]))
    for selection in (own for body in objects if _selects_others(body) for own in selections(body)):
        if not _should_match(selection):
            continue
        targets, folder = index(selection.selector_field.selects), cache.folders[selection.ref.uid]
        known = [
            requirement
            for requirement in selection.selector.requirements
            if not cache.deployed_labels.may_satisfy(requirement)
            and not any(map(has_placeholder, (requirement.key, *requirement.values)))
        ]
        if _matches_nothing(selection, Selector((tuple(known),)), targets):
            yield from _near_miss(selection, known, targets, folder)
        elif selection.selector_field.rule is MatchRule.ENDPOINTS:
            yield from _selected_jobs(selection, targets, folder)


def slim_manifest(body: Json) -> Json:
    """Return the object cut down to its name, its labels and its selectors, to keep many in memory."""
    ref = plain_ref(body)
    kept: Json = dict(body) if _selects_others(body) else {"apiVersion": ref.api_version, "kind": ref.kind}
    kept["metadata"] = {"name": ref.name, "namespace": ref.namespace, "labels": _as_strings(labels_at(body))}
    field = TEMPLATE_FIELDS.get(ref.type)
    return replaced(kept, field, _as_strings(labels_at(body, field))) if field else kept


class _Target(NamedTuple):
    """Something that a selector could match: an object, or the pods of a workload."""

    ref: Ref
    labels: Labels
    folder: str
    selects: Labels  # A Service's own selector, which a monitor may repeat by mistake.

    def __str__(self) -> str:
        return f"the pods of {self.ref}" if self.ref.type in TEMPLATE_FIELDS else str(self.ref)


class _TargetIndex:
    """The targets of one type, indexed by their names, labels and values."""

    def __init__(self, targets: list[_Target]) -> None:
        self._all, self._index = targets, dict[Hashable, list[_Target]]()
        for target in targets:
            labels = target.labels
            for clue in {target.ref.name, *labels.items(), *labels.values(), *target.selects.items()}:
                self._index.setdefault(clue, []).append(target)

    def matching(self, selector: Selector) -> Iterator[_Target]:
        """Yield the targets whose labels the selector matches, in any namespace."""
        lists = [self._index.get((r.key, r.values[0]), []) for r in selector.requirements if _is_equality(r)]
        return (
            target for target in min(lists, key=len, default=self._all) if selector.matches(target.labels)
        )

    def near(self, name: str, wanted: Labels) -> Iterator[_Target]:
        """Yield the objects and pods that a selector which matches nothing may have been meant for.

        Each has this name, or has the value of a wanted label under any key, or a typo of that value.
        """
        yield from self._index.get(name, ())
        if wanted:
            # A near miss is near in every label, so looking up the rarest label finds them all.
            key, value = min(wanted.items(), key=lambda label: len(self._index.get(label[1], ())))
            yield from self._index.get(value, ())
            yield from self._index.get((key, value), ())
            for variant in _variants(value):
                yield from self._by_variant.get((key, variant), ())

    @functools.cached_property
    def _by_variant(self) -> dict[tuple[str, str], list[_Target]]:
        index: dict[tuple[str, str], list[_Target]] = {}
        for target in self._all:
            for key, value in target.labels.items():
                for variant in _variants(value):
                    index.setdefault((key, variant), []).append(target)
        return index


def _target(body: Json, cache: ObjectCache) -> _Target:
    ref = Ref.of(body)
    if is_template_pod(body) and (owner := controller_of(body)):
        ref = Ref(owner["apiVersion"], owner["kind"], ref.namespace, ref.name, owner["uid"])
    selects = _as_strings(labels_at(body, "spec.selector")) if ref.type == "Service" else {}
    return _Target(ref, labels_at(body), cache.folders[ref.uid], selects)


def _as_strings(labels: Json) -> Labels:
    return {key: str(value) for key, value in labels.items()}


def _selects_others(body: Json) -> bool:
    """Return True if the object's type has selectors, and is neither a Pod nor a workload."""
    type_ = type_in(body)
    return type_ != "Pod" and type_ not in TEMPLATE_FIELDS and bool(selector_fields_of(type_))


def _should_match(selection: Selection) -> bool:
    """Return False for an affinity, or a selector that other fields narrow: those may well match nothing."""
    definition = selection.selector_field
    is_plain = definition.form in (SelectorForm.MAP, SelectorForm.SELECTOR) and selection.is_parsed
    return is_plain and definition.message.code != "scheduling" and not definition.target_condition


def _is_equality(requirement: Requirement) -> bool:
    return requirement.operator == "In" and len(requirement.values) == 1


def _is_in_scope(selection: Selection, target: _Target) -> bool:
    scope = selection.scope
    return not target.ref.namespace or scope.selector != NOTHING or target.ref.namespace in scope.names


def _is_nearby(selection: Selection, folder: str, target: _Target) -> bool:
    """Return True if the object is close enough to the selector's manifest to be its intended match.

    Unless both name the same namespace, they must share a folder, or share a name in sibling folders.
    """
    if selection.ref.namespace and selection.ref.namespace == target.ref.namespace:
        return True
    are_siblings = folder.rpartition("/")[0] == target.folder.rpartition("/")[0]
    is_twin = target.ref.name == selection.ref.name and are_siblings
    return _is_in_scope(selection, target) and (folder == target.folder or is_twin)


def _matches_nothing(selection: Selection, selector: Selector, targets: _TargetIndex) -> bool:
    return bool(selector.requirements) and not any(
        _is_in_scope(selection, target) for target in targets.matching(selector)
    )


def _near_miss(
    selection: Selection, known: list[Requirement], targets: _TargetIndex, folder: str
) -> Iterator[Effect]:
    """Yield a warning that names the first target which the selector was probably meant to match."""
    wanted = {r.key: r.values[0] for r in known if _is_equality(r)}
    # A policy's peers, and the monitors of a Prometheus, are not named after the object that selects them.
    goes_by_name = selection.path == ("spec", "selector") or selection.selector_field.is_main
    for target in targets.near(selection.ref.name, wanted):
        is_filled_in = any(map(has_placeholder, (*target.labels, *target.labels.values())))
        if is_filled_in or not _is_nearby(selection, folder, target):
            continue
        lacking = {key: value for key, value in wanted.items() if target.labels.get(key) != value}
        instead = [_probably_meant(key, value, target.labels, wanted) for key, value in lacking.items()]
        if lacking and all(instead):
            why = f"the similar {listed([str(label) for label in instead])} is on {target}"
        elif lacking and wanted.items() <= target.selects.items():
            why = f"those labels are the selector of {target}, not its own labels"
        elif lacking and goes_by_name and target.ref.name == selection.ref.name:
            why = f"{listed([f'{key}={value}' for key, value in lacking.items()])} is not on {target}"
        else:
            continue
        text, fix = (
            f"{selection.field} matches nothing in these files, and {why}",
            "correct the selector or the labels",
        )
        yield Effect(Severity.WARNING, "selects-nothing", [selection.entry()], text, suggestion=fix)
        return


def _probably_meant(key: str, value: str, labels: Labels, wanted: Labels) -> str | None:
    """Return the label that has the same value under another key, or a typo of the value under this key."""
    own = labels.get(key)
    if own is None:
        others = (other for other, theirs in labels.items() if theirs == value and other not in wanted)
        return next((f"{other}={value}" for other in others if value not in ("", "true", "false")), None)
    # shard-1 and shard-2, or web-a and web-b, are two things and no typo.
    is_sibling = (
        re.sub("[0-9]", "", own) == re.sub("[0-9]", "", value) or own.rpartition("-")[0] == value[:-2]
    )
    is_typo = _variants(own) & _variants(value) and closest(value, [own.lower()])
    return f"{key}={own}" if is_typo and not is_sibling else None


def _variants(value: str) -> set[str]:
    """Return the value with each letter left out in turn. Two values one typo apart share a variant."""
    value = value.lower()
    if not _SHORTEST_TYPO <= len(value) < 64:
        return set()
    return {value, *(value[:n] + value[n + 1 :] for n in range(len(value)))}


def _selected_jobs(service: Selection, targets: _TargetIndex, folder: str) -> Iterator[Effect]:
    """Yield a warning if a Service selects a Job's pods as well as other pods."""
    matching = [
        target for target in targets.matching(service.selector) if _is_nearby(service, folder, target)
    ]
    jobs = list(dict.fromkeys(str(target) for target in matching if target.ref.type in _JOBS))
    if jobs and any(target.ref.type not in _JOBS for target in matching):
        text = f"it also selects {listed(jobs)}, which may then get its traffic"
        fix = "label those pods differently"
        yield Effect(Severity.WARNING, "selects-job", [service.entry()], text, suggestion=fix)
