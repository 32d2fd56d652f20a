"""The time between a selector's change, which is immediate, and the rollout that relabels its pods."""

from collections.abc import Iterator

from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import MatchDiff
from kubectl_safelabel.core.selection.selector_fields import MatchRule
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.impact.change import Change
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.selector_edits import SelectorEdit, targets_of
from kubectl_safelabel.impact.services import is_down_in_any_rollout, ready_counts

_FIX = "ship the pods' label first, and the selector in the next release"
_FIX_FOR_RENAME = "ship it in steps, with --migrate"


def rollout_gaps(context: Change) -> Iterator[Effect]:
    """Yield an effect for each Service or NetworkPolicy that matches before and after, but not in between."""
    # On a cluster, a rename that comes before the rollout is reported as changing the selection.
    edits = [edit for edit in context.edits if not (edit.is_rename and context.options.rules.on_cluster)]
    others = [match for match in context.all_matches if not match.causes]
    # A commit may yet be deployed in several steps, but a diff is of what is about to be applied.
    severity = Severity.WARNING if context.options.in_place else Severity.DISRUPTIVE
    for match in (*(edit.as_match(MatchDiff()) for edit in edits), *others):
        if match.selection.selector_field.rule is MatchRule.ENDPOINTS:
            before, between, after = ready_counts(match, context)
            if before and after and not between:
                text = "has no ready pod from when this is applied until the first new pod is ready"
                causes = match.to_blame(match.diff.gained)
                gap = Effect(severity, "rollout-gap", [match.entry], text, causes, _FIX)
                is_usual = context.options.is_diff and is_down_in_any_rollout(match, context)
                yield gap._replace(severity=Severity.NOTE, suggestion=None) if is_usual else gap
    for edit in edits:
        if pods := _unmatched_for_a_while(edit, context):
            text = f"{edit.first.field} misses the old pods of {pods} until they are replaced"
            fix = _FIX_FOR_RENAME if edit.is_rename and context.options.in_place else _FIX
            yield Effect(severity, "rollout-gap", [edit.as_match(MatchDiff()).entry], text, edit.causes, fix)


def _unmatched_for_a_while(edit: SelectorEdit, context: ImpactContext) -> str:
    """Name the workloads whose pods a policy matches again only after their rollout."""
    rule, selects = edit.first.selector_field.rule, context.cache.selects
    if rule not in (MatchRule.NETWORK_ISOLATION, MatchRule.NETWORK_PEER):
        return ""
    workloads = {
        str(pod.ref)
        for pod in targets_of(edit, context)
        if pod.ref.kind not in ("Job", "CronJob")
        and any(selects(old, pod, pod.before) for old in edit.old)
        and not any(selects(new, pod, pod.until_rollout) for new in edit.new)
        and any(selects(new, pod, pod.after) for new in edit.new)
    }
    return listed(sorted(workloads))
