"""A rename should change no selection, whether it edits the labels or the selector."""

import functools
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.kinds.handoff import TEMPLATE_FIELDS, is_selector_field
from kubectl_safelabel.core.labels.edits import renamed_keys
from kubectl_safelabel.core.objects import Labels, Ref, controller_of, labels_at
from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.plan.objections import Policy, as_target
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.key_fields import key_fields
from kubectl_safelabel.core.selection.pods import is_current, is_live, is_stand_in
from kubectl_safelabel.core.selection.readers import ANY_KIND, UNKNOWN_KIND
from kubectl_safelabel.core.selection.relabels import Cause, LabelIndex, MatchDiff, Relabel
from kubectl_safelabel.core.selection.selections import Selection, namespaces_to_list, picked_type, selections
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.selection.world import World
from kubectl_safelabel.core.text import quoted, shell_word
from kubectl_safelabel.impact.effects import Effect, Match
from kubectl_safelabel.impact.scene import Scene
from kubectl_safelabel.impact.workloads import owner_uid

_CODE = "selection-changed"
_MOST_COMMANDS = 3  # For one step of the safe order. Past that, one command takes all namespaces.


class Rewrite(NamedTuple):
    """Selections that stand in for each other, as they are and as the run leaves them."""

    old: list[Selection]
    new: list[Selection]
    causes: frozenset[Cause]


def rewrites(changes: Iterable[Change]) -> list[Rewrite]:
    return [rewrite for change in changes for rewrite in _rewrites_of(change)]


def _rewrites_of(change: Change) -> Iterator[Rewrite]:
    if not (rows := [row for row in change.pending if is_selector_field(change.ref, row.field)]):
        return
    groups: dict[Hashable, list[tuple[Selection, Selection]]] = {}
    for old, new in zip(selections(change.body), selections(change.preview()), strict=False):
        groups.setdefault(old.alternatives, []).append((old, new))
    for pairs in groups.values():
        fields = {field for old, new in pairs if old.selector != new.selector for field in key_fields(old)}
        if causes := frozenset(Cause(row, row.key) for row in rows if row.field in fields):
            yield Rewrite([old for old, _ in pairs], [new for _, new in pairs], causes)


def without_rewritten(matches: Iterable[Match], edited: list[Rewrite], policy: Policy) -> list[Match]:
    """Where a selector and a label change in one step, the old selector never meets the new label."""
    places = {(old.ref, old.path) for rewrite in edited for old in rewrite.old}

    def apart(match: Match) -> Match:
        if (match.selection.ref, match.selection.path) not in places:
            return match
        return match._replace(
            diff=match.diff.where(lambda r: policy.on_cluster and r.ref != match.selection.ref)
        )

    return [match for match in map(apart, matches) if match.diff]


def by_labels(matches: list[Match], policy: Policy) -> Iterator[Effect]:
    concerned = {match.selection.ref.uid for match in matches} - {None}
    renames_in = functools.cache(_renames_in)  # Equal selectors share one diff.
    for selection, diff in matches:
        is_certain = (
            selection.is_parsed and selection.reader.picks != UNKNOWN_KIND and is_current(selection.body)
        )
        # What a controller makes repeats its affinities.
        is_repeat = not selection.reader.own and owner_uid(selection.body) in concerned
        if is_certain and not is_repeat and (causes := renames_in(diff, selection.selector)):
            yield _effect(selection, diff, causes, policy)


def _renames_in(diff: MatchDiff, selector: Selector) -> frozenset[Cause]:
    causes = (cause for relabel in (*diff.lost, *diff.gained) for cause in relabel.causes)
    return frozenset(
        cause for cause in causes if renamed_keys(cause.row.intent) and selector.reads([cause.key])
    )


def by_selectors(edited: list[Rewrite], scene: Scene, policy: Policy) -> Iterator[Effect]:
    targets = _Targets(scene)
    for rewrite in edited:
        first = rewrite.old[0]
        if first.reader.immutable and not policy.on_cluster:
            text = (
                f"the server does not let {first.field} change, so where it is applied it must be recreated"
            )
            yield Effect(Severity.DISRUPTIVE, "immutable-selector", [first.ref], text, rewrite.causes)
        if picked_type(first) in (ANY_KIND, UNKNOWN_KIND):
            text = f"{first.field} may select any kind, so what it matches after the rename is not known"
            yield Effect(Severity.NOTE, "not-checked", [first.ref], text)
        elif diff := _diff(rewrite, targets, scene.world, policy):
            yield _effect(first, diff, rewrite.causes, policy)


class _Targets:
    """All the objects of a type, with the run's edits. Pods include the templates of those to come."""

    def __init__(self, scene: Scene) -> None:
        self._world, self._edited = scene.world, {(r.ref, r.field): r for r in scene.relabels}
        self._indexes: dict[tuple[str, str | None], LabelIndex] = {}

    def near(self, selection: Selection) -> list[Relabel]:
        type_ = picked_type(selection)
        found = []
        for namespace in namespaces_to_list(selection, type_):
            if (type_, namespace) not in self._indexes:
                self._indexes[type_, namespace] = LabelIndex(
                    self._edited.get((r.ref, r.field), r) for r in self._all(type_, namespace)
                )
            found += self._indexes[type_, namespace].near(selection.selector)
        return found

    def _all(self, type_: str, namespace: str | None) -> Iterator[Relabel]:
        bodies = self._world.all(type_, namespace, whole=type_ == "Pod")
        yield from (Relabel.none(body) for body in bodies if is_live(body) and not is_stand_in(body))
        for workload, field in TEMPLATE_FIELDS.items() if type_ == "Pod" else ():
            for body in self._world.all(workload, namespace):
                if is_current(body) and not controller_of(body):
                    yield Relabel(Ref.of(body), body, field, labels_at(body, field), labels_at(body, field))


def _diff(rewrite: Rewrite, targets: _Targets, world: World, policy: Policy) -> MatchDiff:
    def picks(group: list[Selection], target: Relabel, labels: Labels) -> bool:
        return any(
            s.selector.matches(labels)
            and s.may_pick(target.body)
            and world.is_in(s.scope, target.ref.namespace)
            for s in group
        )

    diff = MatchDiff()
    near = (target for selection in (*rewrite.old, *rewrite.new) for target in targets.near(selection))
    for target in {id(target): target for target in near}.values():
        # On a cluster another object's edit is another write, which may come later, or never.
        is_one_step = not policy.on_cluster or target.ref == rewrite.old[0].ref
        before = picks(rewrite.old, target, target.before)
        after = picks(rewrite.new, target, target.after if is_one_step else target.before)
        if before != after:
            (diff.lost if before else diff.gained).append(target)
    return diff


def _effect(selection: Selection, diff: MatchDiff, causes: frozenset[Cause], policy: Policy) -> Effect:
    verbs = [
        f"{verb} selecting {shown}"
        for verb, shown in zip(("stops", "starts"), diff.names, strict=True)
        if shown
    ]
    text = f"with this rename, {selection.field} {' and '.join(verbs)}"
    fix = "rename in both at once, with --for self,pods,selectors"
    if policy.on_cluster:
        fix = _safe_order(selection, *_first_step(diff, causes), policy.command)
    return Effect(Severity.DISRUPTIVE, _CODE, [selection.ref], text, causes, fix)


@functools.lru_cache(maxsize=8)  # Equal selectors share one diff.
def _first_step(diff: MatchDiff, causes: frozenset[Cause]) -> tuple[list[str], str, str]:
    """The targets to copy on, the old key and the new."""
    old, new = min(keys for cause in causes if (keys := renamed_keys(cause.row.intent)))
    picked = [*diff.lost, *diff.gained]
    targets = dict.fromkeys(_as_targets(relabel, old, everywhere=False) for relabel in picked)
    if len(targets) > _MOST_COMMANDS:
        targets = dict.fromkeys(_as_targets(relabel, old, everywhere=True) for relabel in picked)
    return list(targets), old, new


def _safe_order(selection: Selection, targets: list[str], old: str, new: str, command: str) -> str:
    pair = shell_word(f"{old}={new}")
    steps = [f"{command} {target} --copy {pair}" for target in targets]
    if selection.reader.immutable:
        return (
            f"that selector cannot change, so keep {quoted(old)}, and add the new key: {' && '.join(steps)}"
        )
    steps += [
        f"{command} {as_target(selection.ref)} --for selectors --rename {pair}",
        f"{command} --uses {shell_word(old)}",
    ]
    removals = " && ".join(f"{command} {target} {shell_word(f'{old}-')}" for target in targets)
    return f"the safe order is: {' && '.join(steps)}; and once that lists nothing: {removals}"


def _as_targets(relabel: Relabel, key: str, everywhere: bool) -> str:
    ref = relabel.ref
    if relabel.is_template and not everywhere:
        return f"{as_target(ref)} --for pods"
    words = [
        shell_word(ref.type.lower()),
        "--all --for pods" if relabel.is_template else f"-l {shell_word(key)}",
    ]
    if ref.namespace:
        words.append("-A" if everywhere else f"-n {shell_word(ref.namespace)}")
    return " ".join(words)
