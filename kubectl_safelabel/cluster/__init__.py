"""The client for the API server, which connects and logs in as the same user as kubectl would."""

from kubectl_safelabel.shortcuts import import_skipping_init

import_skipping_init("kubernetes.client.rest", ["kubernetes", "kubernetes.client", "kubernetes.utils"])
