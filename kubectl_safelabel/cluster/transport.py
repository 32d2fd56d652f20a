"""Single HTTP exchanges with the API server, sent through the `kubernetes` package's client."""

import functools
import ipaddress
import json
import math
import os
import ssl
import threading
import time
import urllib.parse
from collections.abc import Callable
from typing import Any, NamedTuple

import urllib3
from kubernetes.client.configuration import Configuration
from kubernetes.client.rest import RESTClientObject, should_bypass_proxies
from urllib3 import exceptions

from kubectl_safelabel import __version__
from kubectl_safelabel.cluster.connections import Connection, open_one
from kubectl_safelabel.cluster.credentials import Credential, impersonation_headers
from kubectl_safelabel.cluster.headers import speed_up_http_client
from kubectl_safelabel.cluster.kubeconfig import Config, bad_config
from kubectl_safelabel.cluster.tls import KeyPair, tls_context
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.errors import Unreachable


class Request(NamedTuple):
    """An HTTP request to the API server."""

    method: str
    path: str  # The URL path with its query, already quoted.
    accept: str
    body: Any = None  # For a PATCH, a list is a JSON patch, and a map is a merge patch.
    about: Ref | None = None  # The object that warnings in the reply are about.
    is_quiet: bool = False  # Whether warnings in the reply are of no interest to the user.


class Response(NamedTuple):
    """The API server's HTTP response, with its body unparsed."""

    status: int
    headers: urllib3.HTTPHeaderDict
    data: bytes


class NoReply(Unreachable):
    """A request that got no response. If `sent` is true, the server may have acted on the request."""

    def __init__(self, message: str, suggestion: str, sent: bool) -> None:
        super().__init__("unreachable", message, suggestion)
        self.sent = sent


class Transport:
    """The HTTP connections to one API server, with the kubeconfig's proxy, TLS and impersonation."""

    def __init__(self, config: Config, connections: int, run_id: str, log: Callable[[str], None]) -> None:
        self.server = _address(config.server, "the server's address")
        self._config, self._connections, self._log = config, connections, log
        self._proxy = _proxy_for(config)
        # Plain HTTP is not tunnelled, so the proxy needs the whole URL in each request.
        is_forwarded = self._proxy and self.server.startswith("http://")
        self._root = self.server if is_forwarded else urllib3.util.parse_url(self.server).path or ""
        self._headers = urllib3.HTTPHeaderDict(impersonation_headers(config.user))
        self.name_run(run_id)
        if not config.cluster.get("disable-compression"):
            self._headers["Accept-Encoding"] = "gzip"
        self.quickest_reply = math.inf  # In seconds.
        self.has_tried = threading.Event()  # It is set when the first request ends, however it does.
        self._lock = threading.Lock()
        self._pool_for = functools.cache(self._new_pool)

    def name_run(self, run_id: str) -> None:
        """Put the run's ID in the user agent, which identifies the run in the server's audit log."""
        self._headers["User-Agent"] = f"kubectl-safelabel/{__version__} (run {run_id})"

    def send(self, request: Request, credential: Credential, timeout: float) -> Response:
        """Send the request once and return the response, whatever its status, or raise `Unreachable`."""
        headers = self._headers.copy()
        headers["Accept"] = request.accept
        if credential.authorization:
            headers["Authorization"] = credential.authorization
        body = None
        if request.body is not None:
            body = json.dumps(request.body).encode()
            patch = "json-patch+" if isinstance(request.body, list) else "merge-patch+"
            headers["Content-Type"] = f"application/{patch if request.method == 'PATCH' else ''}json"
        with self._lock:
            pool = self._pool_for(credential.pair)
        started, status = time.monotonic(), "no reply"
        try:
            url = self._root + request.path
            reply = pool.urlopen(
                request.method, url, body, headers, redirect=False, assert_same_host=False, timeout=timeout
            )
            status = str(reply.status)
            self.quickest_reply = min(self.quickest_reply, time.monotonic() - started)
            return Response(reply.status, reply.headers, reply.data)
        except (exceptions.HTTPError, OSError) as error:
            raise self._explain(error, timeout) from None
        finally:
            self.has_tried.set()
            self._log(
                f"{request.method} {request.path} {status} in {1000 * (time.monotonic() - started):.0f} ms"
            )

    def open_connection(self, credential: Credential, timeout: float) -> None:
        """Open a connection for a later request. A failure is left for that request to find."""
        if self.server.startswith("https://") and not self._proxy:
            with self._lock:
                pool = self._pool_for(credential.pair)
            open_one(pool, timeout)

    def _new_pool(self, pair: KeyPair | None) -> urllib3.HTTPConnectionPool:
        """Return the connection pool of a new `kubernetes` client that presents this key pair.

        The pool is used directly, because the client's `request` method makes each request cost a fifth more.
        """
        settings = Configuration(
            host=self.server,
            retries=False,  # `Session` decides what may be retried.
            connection_pool_maxsize=self._connections,
            tls_server_name=self._config.cluster.get("tls-server-name"),
            verify_ssl=not self._config.cluster.get("insecure-skip-tls-verify"),
            proxy=self._proxy and _address(self._proxy, "the proxy's address"),
            proxy_headers=_proxy_headers(self._proxy),
            no_proxy="",
        )
        client = RESTClientObject(settings)
        speed_up_http_client()
        if self.server.startswith("https://"):
            # The package accepts a client key only as a file that lasts as long as the client, so the pool
            # gets a ready-made TLS context instead.
            client.pool_manager.connection_pool_kw["ssl_context"] = tls_context(self._config.cluster, pair)
        urllib3.disable_warnings(exceptions.InsecureRequestWarning)
        pool = client.pool_manager.connection_from_url(self.server)
        if isinstance(pool, urllib3.HTTPSConnectionPool):
            pool.ConnectionCls = Connection
        return pool

    def _explain(self, error: BaseException, timeout: float) -> Unreachable:
        """Return the error to report for a network failure, according to its root cause."""
        causes = [error]
        while cause := causes[-1].__cause__ or causes[-1].__context__:
            causes.append(cause)
        root = causes[-1]
        detail = getattr(root, "strerror", None) or str(root)
        if isinstance(error, exceptions.ProxyError) and not isinstance(
            root, ConnectionResetError | TimeoutError
        ):
            return NoReply(
                f"the proxy for {self.server} failed: {detail}", "check its address and login", sent=False
            )
        if untrusted := next((c for c in causes if isinstance(c, ssl.SSLCertVerificationError)), None):
            message = f"the certificate of {self.server} is not trusted: {untrusted.verify_message}"
            return Unreachable("bad-certificate", message, "check certificate-authority and tls-server-name")
        if isinstance(error, exceptions.ConnectTimeoutError):
            return NoReply(
                f"cannot reach {self.server}: {detail}", "check the context, and your network", sent=False
            )
        if isinstance(root, TimeoutError):
            return NoReply(
                f"{self.server} did not answer in {timeout:g} s", "raise --request-timeout", sent=True
            )
        return NoReply(
            f"the connection to {self.server} broke: {detail}", "check your network, and retry", sent=True
        )


def _address(url: str, what: str) -> str:
    """Return the URL without its login, query or fragment, so that it is safe to show."""
    try:
        parts = urllib3.util.parse_url(url)
    except ValueError:
        parts = urllib3.util.Url()
    if parts.scheme not in ("http", "https") or not parts.host:
        raise bad_config(f"{what} is not an http:// or https:// URL")
    return parts._replace(auth=None, query=None, fragment=None).url


def _proxy_for(config: Config) -> str:
    """Return the URL of the proxy to use, or "" for a direct connection.

    As in kubectl, `proxy-url` always applies, and a proxy from the environment never applies to localhost.
    """
    proxy = config.cluster.get("proxy-url") or ""
    if not proxy and any(name.lower().endswith("_proxy") for name in os.environ):
        from urllib.request import getproxies_environment

        server, proxies = urllib3.util.parse_url(config.server), getproxies_environment()
        direct = _is_loopback(server.host or "") or should_bypass_proxies(
            config.server, proxies.get("no", "")
        )
        proxy = "" if direct else proxies.get(server.scheme or "", "")
    if proxy.startswith("socks"):
        raise bad_config(
            "SOCKS proxies are not supported", "use an HTTP proxy, or go through `kubectl proxy`"
        )
    return str(proxy if "://" in proxy or not proxy else f"http://{proxy}")


def _proxy_headers(proxy: str) -> dict[str, str]:
    login = proxy and urllib3.util.parse_url(proxy).auth
    return urllib3.make_headers(proxy_basic_auth=urllib.parse.unquote(login, "latin-1")) if login else {}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
