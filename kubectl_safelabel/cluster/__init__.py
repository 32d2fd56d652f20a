"""Reaching the API server as the user that kubectl would be."""

from kubectl_safelabel.shortcuts import import_skipping_init

import_skipping_init("kubernetes.client.rest", ["kubernetes", "kubernetes.client", "kubernetes.utils"])
