"""Rules for selectors that miss what they were meant to select."""

import functools
import re
from collections.abc import Callable, Hashable, Iterable, Iterator

from kubectl_safelabel.checks.neighbours import Neighbours, has_placeholders
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.advice import closest
from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Labels,
    Ref,
    controller_of,
    dig,
    labels_at,
)
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, pods_name
from kubectl_safelabel.core.selection.pods import pod_template
from kubectl_safelabel.core.selection.selections import (
    Selection,
    namespaces_to_list,
    selected_type,
    selections,
    selector_fields_of,
    types_selected_by,
)
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND, MatchRule, SelectorForm
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.text import listed, quoted

_SHORTEST_TYPO = 4  # In a shorter value, one changed letter usually means another value.
# Another value for one of these keys means another application, which may well be defined elsewhere.
_NAMES_AN_APPLICATION = re.compile(
    r"(?i)(app|application|name|component|instance|release|role|service|tier)$"
)


def selectors_without_match(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield an effect for each selector that matches nothing that exists, or that a template could make.

    It is a warning if the selector is surely meant to match something, and otherwise a note.
    """
    clues = functools.cache(lambda type_, namespace: _Clues(neighbours.candidates.index(type_, namespace)))
    for selection in neighbours.selections(lambda type_: neighbours.wants_notes or selects_others(type_)):
        is_suspect = selects_others(selection.ref.type) and _should_match(selection)
        if not neighbours.has_manifests:  # On a cluster, a peer that matches nothing is usual.
            is_suspect &= selection.selector_field.is_main or selection.path == ("spec", "selector")
        if not (
            (is_suspect or neighbours.wants_notes)
            and _is_countable(selection)
            and neighbours.matches_nothing(selection)
        ):
            continue
        text = f"{selection.field} matches nothing"
        if is_suspect and (why := _why_surely_meant(selection, clues, neighbours)):
            fix = "correct the selector or the labels"
            yield Effect(
                Severity.WARNING, "selects-nothing", [selection.entry()], f"{text}, and {why}", suggestion=fix
            )
        elif neighbours.wants_notes:
            yield Effect(Severity.NOTE, "unmatched-selector", [selection.entry()], text)


def empty_value_mismatch(selector: Selector, target: LabelDiff) -> str | None:
    """Return how the selector misses the object, if that is only because one of them has an empty value."""
    for term in selector.terms:
        unmet = [asked for asked in term if not asked.matches(target.before)]
        if len(unmet) == 1 and unmet[0].operator == "In" and len(unmet[0].values) == 1:
            key, wanted, value = unmet[0].key, unmet[0].values[0], target.before.get(unmet[0].key)
            if value is not None and "" in (wanted, value):
                return (
                    f"it wants {key} to be {quoted(wanted)}, which is {quoted(value)} on {pods_name(target)}"
                )
    return None


def _is_countable(selection: Selection) -> bool:
    """Return True if all that the selector may match can be listed. Nodes have a rule of their own."""
    field = selection.selector_field
    is_selector = field.form in (SelectorForm.MAP, SelectorForm.SELECTOR) and selection.is_parsed
    return (
        is_selector
        and field.rule is not MatchRule.PLACEMENT
        and field.selects not in (ANY_KIND, UNKNOWN_KIND)
    )


def _why_surely_meant(
    selection: Selection, clues: Callable[[str, str | None], "_Clues"], neighbours: Neighbours
) -> str | None:
    """Return why a selector that matches nothing is a mistake, or None if its match may be elsewhere."""
    type_, certain = selected_type(selection), neighbours.certain_requirements(selection.selector)
    wanted = {key: values[0] for key, operator, values in certain if operator == "In" and len(values) == 1}
    for namespace in namespaces_to_list(selection, type_):
        for target in clues(type_, namespace).near(selection.ref.name, wanted):
            if not _is_nearby(selection.ref, target.ref, neighbours) or has_placeholders(target.before):
                continue
            if why := empty_value_mismatch(selection.selector, target):
                return why
            if neighbours.has_manifests and (why := _why_meant(selection, wanted, target)):
                return why
    # An operator may keep a Service for pods that it does not run at the moment.
    if neighbours.is_whole and selection.ref.type == "Service" and not controller_of(selection.body):
        return "no workload's template would match either"
    return None


def idle_spread_constraints(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning for each spread constraint that counts no pod, not even its own."""
    for body in neighbours.checked_of({"Pod", *TEMPLATE_FIELDS}):
        template = pod_template(body) or body
        if not dig(template, "spec.topologySpreadConstraints") or controller_of(body):
            continue
        for selection in selections(body):
            is_spread = selection.path[-3::2] == ("topologySpreadConstraints", "labelSelector")
            if (
                is_spread
                and not has_placeholders(labels_at(template))
                and neighbours.matches_nothing(selection)
            ):
                text = "a spread constraint matches no pod, not even its own, so the pods are not spread"
                fix = "make its labelSelector agree with the pods' labels"
                yield Effect(Severity.WARNING, "scheduling", [selection.entry()], text, suggestion=fix)


def unloaded_monitors(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning for each monitor or rule that a Prometheus could load, but for its labels."""
    for type_, loader_types in types_selected_by(MatchRule.LOADS).items():
        is_loader_checked = neighbours.is_cluster and neighbours.checked_of(loader_types)
        monitors = neighbours.cache.all(type_) if is_loader_checked else neighbours.checked_of([type_])
        bodies = (body for kind in loader_types if monitors for body in neighbours.cache.all(kind))
        loaders = [
            selection
            for body in bodies
            for selection in selections(body)
            if selection.selector_field.selects == type_
        ]
        if not loaders:
            continue
        for monitor in monitors:
            ref, labels = Ref.of(monitor), labels_at(monitor)
            lacking = [
                [str(r) for r in neighbours.certain_requirements(loader.selector) if not r.matches(labels)]
                for loader in loaders
            ]
            looking = (
                (loader, unmet)
                for loader, unmet in zip(loaders, lacking, strict=True)
                if neighbours.cache.is_in(loader.scope, ref.namespace)
            )
            if all(lacking) and not has_placeholders(labels) and (found := next(looking, None)):
                text = f"{found[0].ref} does not load it, because it does not match {listed(found[1])}"
                fix = f"label it so, or widen {found[0].field} there"
                yield Effect(Severity.WARNING, "monitoring", [Entry(ref, OWN_LABELS)], text, suggestion=fix)


def selects_others(type_: str) -> bool:
    """Return True if the type has selectors, and is neither a Pod nor a workload."""
    return type_ != "Pod" and type_ not in TEMPLATE_FIELDS and bool(selector_fields_of(type_))


class _Clues:
    """An index of objects by their names, their labels' values, typos of those, and which are empty."""

    def __init__(self, targets: Iterable[LabelDiff]) -> None:
        self._index: dict[Hashable, list[LabelDiff]] = {}
        for target in targets:
            typos = ((key, typo) for key, value in target.before.items() for typo in _variants(str(value)))
            values = map(str, (*target.before.values(), *_own_selector(target).values()))
            keys = ((key, value == "") for key, value in target.before.items())
            for clue in {target.ref.name, *values, *typos, *keys}:
                self._index.setdefault(clue, []).append(target)

    def near(self, name: str, wanted: Labels) -> Iterator[LabelDiff]:
        """Yield the objects that have this name, a wanted value under any key, or a typo of such a value."""
        yield from self._index.get(name, ())
        # A near miss is near in all labels but one, so looking up the two rarest finds them all.
        for key, value in sorted(wanted.items(), key=lambda label: len(self._index.get(label[1], ())))[:2]:
            for clue in (value, (key, value != ""), *((key, typo) for typo in sorted(_variants(value)))):
                yield from self._index.get(clue, ())


def _own_selector(target: LabelDiff) -> Labels:
    """Return a Service's selector, which a monitor may repeat by mistake."""
    return labels_at(target.body, "spec.selector") if target.ref.type == "Service" else {}


def _should_match(selection: Selection) -> bool:
    """Return False for an affinity, or a selector that other fields narrow: those may well match nothing."""
    definition = selection.selector_field
    is_plain = definition.form in (SelectorForm.MAP, SelectorForm.SELECTOR) and selection.is_parsed
    return is_plain and definition.message.code != "scheduling" and not definition.target_condition


def _is_nearby(holder: Ref, target: Ref, neighbours: Neighbours) -> bool:
    """Return True if the object is close enough to the selector's manifest to be its intended match.

    Unless both name the same namespace, they must share a folder, or share a name in sibling folders.
    """
    folder, other = neighbours.folder_of(holder), neighbours.folder_of(target)
    is_twin = target.name == holder.name and folder.rpartition("/")[0] == other.rpartition("/")[0]
    return bool(holder.namespace and holder.namespace == target.namespace) or folder == other or is_twin


def _why_meant(selection: Selection, wanted: Labels, target: LabelDiff) -> str | None:
    """Return why the selector was probably meant to match this object, or None if it was not."""
    labels, name = target.before, pods_name(target)
    lacking = {key: value for key, value in wanted.items() if labels.get(key) != value}
    if not lacking:
        return None
    instead = [_probably_meant(key, value, labels, wanted) for key, value in lacking.items()]
    if all(instead):
        return f"the similar {listed([str(label) for label in instead])} is on {name}"
    if wanted.items() <= _own_selector(target).items():
        return f"those labels are the selector of {name}, not its own labels"
    # A policy's peers, and the monitors of a Prometheus, are not named after the object that selects them.
    if not (selection.path == ("spec", "selector") or selection.selector_field.is_main):
        return None
    if target.ref.name == selection.ref.name:
        return f"{listed([f'{key}={value}' for key, value in lacking.items()])} is not on {name}"
    key, *others = lacking
    if len(wanted) > 1 and not others and key in labels and not _NAMES_AN_APPLICATION.search(key):
        return f"all but {key}={wanted[key]} is on {name}, where the value is {quoted(labels[key])}"
    return None


def _probably_meant(key: str, value: str, labels: Labels, wanted: Labels) -> str | None:
    """Return the label that has the same value under another key, or a typo of the value under this key."""
    present = labels.get(key)
    if present is None:
        others = (other for other, theirs in labels.items() if theirs == value and other not in wanted)
        return next((f"{other}={value}" for other in others if value not in ("", "true", "false")), None)
    # shard-1 and shard-2, or web-a and web-b, are two things and no typo.
    is_sibling = (
        re.sub("[0-9]", "", present) == re.sub("[0-9]", "", value) or present.rpartition("-")[0] == value[:-2]
    )
    is_typo = _variants(present) & _variants(value) and closest(value, [present.lower()])
    return f"{key}={present}" if is_typo and not is_sibling else None


def _variants(value: str) -> set[str]:
    """Return the value with each letter left out in turn. Two values one typo apart share a variant."""
    value = value.lower()
    if not _SHORTEST_TYPO <= len(value) < 64:
        return set()
    return {value, *(value[:n] + value[n + 1 :] for n in range(len(value)))}
