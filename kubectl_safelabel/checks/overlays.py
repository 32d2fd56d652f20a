"""The rule for harm that a kustomization's labels do to the selectors that they are added to."""

from collections.abc import Callable, Iterator, Sequence

from kubectl_safelabel.checks.check_findings import is_allowed_by
from kubectl_safelabel.core.kinds.known_kinds import NETWORKING
from kubectl_safelabel.core.kinds.recognition import plain_ref
from kubectl_safelabel.core.objects import Json, Ref, labels_at, type_in
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity
from kubectl_safelabel.core.selection.dialects import NAME_LABEL
from kubectl_safelabel.core.selection.pods import pod_template
from kubectl_safelabel.core.selection.selections import Selection, selections


def narrowed_peers(
    built: Sequence[Json], is_set_by_kustomization: Callable[[Entry], bool]
) -> Iterator[Finding]:
    """Yield a warning for each peer in another namespace that `includeSelectors` has added a label to."""
    for policy in (body for body in built if type_in(body) == f"NetworkPolicy.{NETWORKING}"):
        home = {NAME_LABEL: str(Ref.of(policy).namespace)}
        for peer in selections(policy):
            namespaces = peer.scope.selector
            is_local = not namespaces.terms or (namespaces.keys == {NAME_LABEL} and namespaces.matches(home))
            if is_local or any(_runs_elsewhere(body, peer) for body in built):
                continue
            for key, value in labels_at(policy, f"{peer.field}.matchLabels").items():
                if labels_at(policy).get(key) == value and is_set_by_kustomization(peer.entry(key)):
                    message = (
                        f"kustomize adds {key}={value} to {peer.field}, so it misses the pods in other"
                        " namespaces that lack that label"
                    )
                    fix = "write that peer with matchExpressions, which kustomize leaves alone"
                    entry = Entry(plain_ref(policy), peer.field, key)
                    finding = Finding(Severity.WARNING, "network-policy", message, fix, entry)
                    yield finding.annotated(is_allowed_by(policy, finding.code))


def _runs_elsewhere(body: Json, peer: Selection) -> bool:
    """Return True if this is a workload in another namespace whose pods the peer matches."""
    template = pod_template(body)
    is_elsewhere = Ref.of(body).namespace != peer.ref.namespace
    return bool(template and is_elsewhere and peer.selector.matches(labels_at(template)))
