"""Pod Security. The server judges the pods itself, and says so in the warnings of a rehearsal."""

import re
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.table import POD
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.impact.effects import Effect, grouped
from kubectl_safelabel.impact.pods import is_live
from kubectl_safelabel.impact.relabels import LabelIndex, Relabel, at_fault
from kubectl_safelabel.impact.world import World

_LEVEL = "pod-security.kubernetes.io/enforce"
_KEYS = {_LEVEL, f"{_LEVEL}-version"}
_VERDICT = re.compile(r'existing pods in namespace ".*" violate the new PodSecurity enforce level "(.*)"')
_VIOLATORS = re.compile(r"([a-z0-9.-]+)( \(and \d+ other pods?\))?: ")


def pod_security(namespaces: LabelIndex, world: World) -> Iterator[Effect]:
    moves = (move for move in namespaces if _KEYS & move.edits.keys())
    return grouped(effect for move in moves for effect in _new_level(move, world))


def _new_level(move: Relabel, world: World) -> Iterator[Effect]:
    if move.warnings is None and move.after.get(_LEVEL, "privileged") != "privileged":
        text = "only a rehearsal shows whether running pods violate the new Pod Security level"
        yield Effect(Severity.NOTE, "not-checked", [move.ref], text, suggestion="try --dry-run=server")
    for verdict in filter(None, map(_VERDICT.match, move.warnings or ())):
        if not _only_ended_pods_violate(move, world):
            text = f"running pods violate Pod Security level {verdict[1]}, and could not be created again"
            yield Effect(Severity.DISRUPTIVE, "pod-security", [move.ref], text, at_fault([move], _KEYS))


def _only_ended_pods_violate(move: Relabel, world: World) -> bool:
    """The server counts those too. Of several pods with the same faults, it names only the first."""
    pods = world.all(POD, move.ref.name)
    ended = {Ref.of(pod).name for pod in pods if not is_live(pod)}
    groups = [found.groups() for found in map(_VIOLATORS.match, move.warnings or ()) if found]
    return bool(groups) and all(
        first in ended and (not others or len(ended) == len(pods)) for first, others in groups
    )
