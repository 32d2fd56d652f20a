"""What the state rules need of a manifest."""

from kubectl_safelabel.checks import overlaps
from kubectl_safelabel.checks.unmatched import selects_others
from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import NODE_TEMPLATES, TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import Json, dig, labels_at, type_in
from kubectl_safelabel.core.selection.pods import pod_template


def slim_manifest(body: Json) -> Json:
    """Return only what these rules read of an object, so that many objects fit in memory."""
    type_, template = type_in(body), pod_template(body)
    is_read_whole = type_ in (*overlaps.ENDPOINT_TYPES, *overlaps.JOBS) or (
        not template and selects_others(type_)
    )
    spec = labels_at(template or body, "spec")
    has_selectors = not spec.keys().isdisjoint(("topologySpreadConstraints", "nodeSelector", "affinity"))
    is_claiming = "selector" in str(dig(body, "spec.volumeClaimTemplates"))
    if is_read_whole or has_selectors or is_claiming or type_ in NODE_TEMPLATES or "Route." in type_:
        return body
    kept = {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": body.get("metadata")}
    if template and TEMPLATE_FIELDS[type_] == TEMPLATE_LABELS:
        kept["spec"] = {
            "selector": body["spec"].get("selector"),
            "template": {"metadata": template.get("metadata")},
        }
    return kept
