"""The client for the API server, which connects and logs in as the same user as kubectl would."""

from kubectl_safelabel.shortcuts import import_skipping_init, postponing

with postponing("importlib.metadata.version", "inspect", "multiprocessing"):
    import_skipping_init("kubernetes.client.rest", ["kubernetes", "kubernetes.client", "kubernetes.utils"])
    import kubernetes.client.configuration  # noqa: F401
