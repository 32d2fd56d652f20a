"""Reports and records that earlier releases wrote."""

import json
from pathlib import Path

SAVED = Path(__file__).parent.parent / "data/v1"


def adopt(kube, name):
    """The saved report, about new objects that are as its run left them."""
    report = json.loads((SAVED / f"{name}.json").read_text()) | {"server": kube.plane.url}
    for object_name in dict.fromkeys(row["object"]["name"] for row in report["results"]):
        rows = [row for row in report["results"] if row["object"]["name"] == object_name]
        side = "before" if name == "plan" else "after"
        labels = {row["key"]: row["requested" if row["result"] == "unknown" else side] for row in rows}
        metadata = kube.get(kube.configmap(object_name, {k: v for k, v in labels.items() if v is not None}))[
            "metadata"
        ]
        for row in rows:
            row["object"] |= {"namespace": kube.namespace, "uid": metadata["uid"]}
    return report


def in_history(kube, content, stamp="20260101T000000.000000Z-abcdef"):
    return kube.write(f"state/kubectl-safelabel/{stamp}.json", content)
