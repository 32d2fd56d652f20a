"""The client for the API server, which connects and logs in as the same user as kubectl would."""

from kubectl_safelabel.shortcuts import import_skipping_init, postponing, postponing_patterns

_RARELY_USED = (
    *("calendar", "importlib.metadata.version", "inspect", "mimetypes", "multiprocessing", "random"),
    *("traceback", "typing_extensions", "urllib.request.getproxies"),
)

with postponing(*_RARELY_USED), postponing_patterns("urllib3.util.url", "yaml.reader"):
    import_skipping_init("kubernetes.client.rest", ["kubernetes", "kubernetes.client", "kubernetes.utils"])
    import kubernetes.client.configuration  # noqa: F401
    import yaml  # noqa: F401
