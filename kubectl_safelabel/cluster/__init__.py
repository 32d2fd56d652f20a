"""Reaching the API server as the user that kubectl would be."""

from kubectl_safelabel import shortcuts

shortcuts.preload("urllib3")
shortcuts.skip_init("kubernetes", "kubernetes.client", "kubernetes.utils")
