"""Reading what the impact rules ask for, and running them."""

from kubectl_safelabel.core.kinds.table import NAMESPACE, NODE, POD
from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.report.errors import Fault, Refusal
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Result
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.impact.assess import assess
from kubectl_safelabel.impact.effects import Effect
from kubectl_safelabel.impact.pods import slim_pod
from kubectl_safelabel.impact.relabels import Cause, Relabel
from kubectl_safelabel.impact.world import Need, World
from kubectl_safelabel.workflows.run import Run

Findings = dict[Finding, frozenset[Cause]]  # Each with the rows that bring it about.


class Impact:
    """Reads each list once, however often it is asked."""

    def __init__(self, run: Run, changes: list[Change]) -> None:
        self._run, self._changes, self._world = run, changes, World()
        self._forbidden: set[str] = set()
        namespaces = {change.ref.namespace for change in changes}
        self._home = namespaces.pop() if len(namespaces) == 1 else None

    def findings(self) -> Findings:
        """What the rows that are still pending would do. Marks the changes that should be written last."""
        effects = self._effects()
        last = {ref for effect in effects for ref in effect.go_last}
        for change in self._changes:
            change.goes_last = change.ref in last
        found: Findings = {}
        for effect in sorted(effects, key=lambda effect: list(Severity).index(effect.severity)):
            finding = effect.finding(self._home)
            found[finding] = found.get(finding, frozenset()) | effect.causes
        if self._forbidden:
            kinds = listed(sorted(self._forbidden), len(self._forbidden))
            message = f"the effect on these kinds is not known, as you may not list them: {kinds}"
            found[Finding(Severity.NOTE, "not-checked", message)] = frozenset()
        return found

    def _effects(self) -> list[Effect]:
        moves = [Relabel.of(change) for change in self._changes if change.pending]
        while True:
            effects = list(assess(moves, self._world, self._run.options.field_manager))
            if not self._world.wanted:
                return effects
            try:
                self._run.each("Looking at what selects these", self._world.wanted, self._read)
            except Fault:
                for change in self._changes:
                    change.refuse(Result.FAILED, "its impact could not be read; --no-impact skips that")
                raise

    def _read(self, need: Need) -> None:
        whole = need.kind not in (NAMESPACE, NODE)  # Of these, the labels will do.
        bodies = self._run.cluster.all_of(need.kind, need.namespace, whole, need.field_selector)
        try:
            self._world.lists[need] = list(map(slim_pod, bodies) if need.kind is POD else bodies)
        except Refusal as refusal:
            if refusal.status != 403:
                raise
            self._world.lists[need] = []
            self._forbidden.add(need.kind.name)
