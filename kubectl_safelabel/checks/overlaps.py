"""Rules for selectors that select more than they should."""

from collections import Counter
from collections.abc import Iterator

from kubectl_safelabel.checks.neighbours import Neighbours
from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import Ref, controller_of, labels_at
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, pods_name
from kubectl_safelabel.core.selection.pods import has_target_port, pod_template
from kubectl_safelabel.core.selection.selections import (
    main_selector,
    main_selector_entry,
    main_selector_field,
    selections,
)
from kubectl_safelabel.core.text import listed

_BUDGET = "PodDisruptionBudget.policy"
JOBS = ("Job.batch", "CronJob.batch")
# The server generates a Job's selector, which then matches the Job's own pods alone.
_WORKLOADS = [type_ for type_ in TEMPLATE_FIELDS if main_selector_field(type_) and type_ not in JOBS]
_SERVICE_NAME = "kubernetes.io/service-name"
ENDPOINT_TYPES = ("Endpoints", "EndpointSlice.discovery.k8s.io")


def overlapping_workloads(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning for each workload whose selector also matches the pods of another workload."""
    workloads = neighbours.sharing_a_namespace(_WORKLOADS, neighbours.checked_of(_WORKLOADS))
    uses = Counter(label for body in workloads for label in labels_at(body, TEMPLATE_LABELS).items())
    for body in workloads:
        # Most selectors ask for a label that only one template has, and then need no closer look.
        is_unique = any(
            uses[key, str(value)] == 1 for key, value in labels_at(body, "spec.selector.matchLabels").items()
        )
        name, pods = (
            body["metadata"]["name"],
            [] if is_unique or controller_of(body) else neighbours.pods_of(body),
        )
        # Objects of one name are variants of one workload, of which only one is deployed.
        for other in (pod for pod in pods if pod.ref.name != name and pod.ref.type in _WORKLOADS):
            ref, fix = Ref.of(body), "give each workload a label of its own, and select by that"
            if neighbours.checked_body(ref):
                entry, text = main_selector_entry(body), f"its selector also matches {pods_name(other)}"
            elif neighbours.checked_body(other.ref):
                entry, text = other.entry(), f"the selector of {ref} also matches its pods"
            else:
                continue
            text += ", which misleads autoscalers and kubectl logs"
            yield Effect(Severity.WARNING, "overlapping-selectors", [entry], text, suggestion=fix)
            break


def overlapping_budgets(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning for pods that several budgets cover, because the server refuses to evict them."""
    budgets = neighbours.sharing_a_namespace(
        [_BUDGET], neighbours.checked_of({_BUDGET, "Pod", *TEMPLATE_FIELDS})
    )
    if len(budgets) < 2:
        return
    covered = [(budget, neighbours.pods_of(budget, with_owned=True)) for budget in budgets]
    covering: dict[Ref, tuple[LabelDiff, dict[str, Entry]]] = {}
    # The budget that covers the most is the likeliest to be wrong, so it comes first.
    for budget, pods in sorted(covered, key=lambda pair: (-len(pair[1]), Ref.of(pair[0]).name)):
        for pod in pods:
            covering.setdefault(pod.ref, (pod, {}))[1][Ref.of(budget).name] = main_selector_entry(budget)
    of_templates = {frozenset(entries) for pod, entries in covering.values() if pod.is_template}
    for pod, entries in covering.values():
        checked = [
            entry for entry in (*entries.values(), pod.entry()) if neighbours.checked_body(entry.object)
        ]
        repeats_template = controller_of(pod.body) and frozenset(entries) in of_templates
        if len(entries) > 1 and checked and not repeats_template:
            names = listed(list(entries))
            text = f"the budgets {names} each cover {pods_name(pod)}, so evictions fail and drains stall"
            fix = "narrow a selector, so that each pod has one budget"
            first = [next(iter(entries.values()))] if neighbours.is_cluster else checked[:1]
            yield Effect(
                Severity.WARNING, "disruption-budget", first, text, suggestion=fix, caused_at=pod.entry()
            )


def selected_jobs(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning for each Service that sends traffic to a Job's pods as well as to other pods."""
    services = neighbours.checked_of(["Service"])
    if not neighbours.sharing_a_namespace(JOBS, services):
        return
    for service in services:
        pods = neighbours.pods_of(service) if selections(service) else []
        jobs = [pod for pod in pods if pod.ref.type in JOBS]
        reached = [pods_name(pod) for pod in jobs if has_target_port(pod_template(pod.body) or {}, service)]
        if reached and len(jobs) < len(pods):
            text = f"it also selects {listed(reached)}, which may then get its traffic"
            fix = "label those pods differently"
            yield Effect(
                Severity.WARNING, "selects-job", [main_selector_entry(service)], text, suggestion=fix
            )


def replaced_endpoints(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning for each Service that has a selector, and also endpoints that are written by hand."""
    by_service: dict[str, list[Ref]] = {}
    for body in neighbours.checked_of(ENDPOINT_TYPES):
        if "targetRef" not in str(body):  # The controller's own endpoints each refer to a pod.
            ref = Ref.of(body)
            by_service.setdefault(labels_at(body).get(_SERVICE_NAME, ref.name), []).append(ref)
    if not by_service:
        return
    for service in neighbours.checked_of(["Service"]):
        ref = Ref.of(service)
        written = [
            str(other) for other in by_service.get(ref.name, ()) if neighbours.are_together(ref, other)
        ]
        if written and any(selection.selector.terms for selection in selections(service)):
            text = f"it has a selector, so the pods that match replace or join the addresses in {written[0]}"
            fix = "remove the selector, which kustomize adds under commonLabels and includeSelectors"
            entry = main_selector_entry(service)._replace(key=min(main_selector(service).keys))
            yield Effect(Severity.WARNING, "service-endpoints", [entry], text, suggestion=fix)
