"""The labels by which a node shows the cloud provider's group that it was made from."""

from kubectl_safelabel.core.objects import Labels
from kubectl_safelabel.core.text import quoted

NODE_POOL_LABEL = "karpenter.sh/nodepool"
_GROUP_KEYS = {
    "eks.amazonaws.com/nodegroup": "EKS node group",
    "alpha.eksctl.io/nodegroup-name": "eksctl node group",
    "cloud.google.com/gke-nodepool": "GKE node pool",
    "kubernetes.azure.com/agentpool": "AKS node pool",
    "doks.digitalocean.com/node-pool": "DigitalOcean node pool",
    "kops.k8s.io/instancegroup": "kOps instance group",
}


def node_group_of(labels: Labels) -> str | None:
    """Return a phrase such as `the GKE node pool "web"` for a node with these labels, or None."""
    return next(
        (f"the {what} {quoted(labels[key])}" for key, what in _GROUP_KEYS.items() if key in labels), None
    )
