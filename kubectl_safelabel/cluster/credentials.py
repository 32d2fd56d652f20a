"""Credentials and impersonation. There is no anonymous fallback: a login that fails is an error."""

import base64
import functools
import json
import math
import threading
import time
import urllib.parse
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kubectl_safelabel.cluster.kubeconfig import Config, bad_config, load_config
from kubectl_safelabel.cluster.tls import KeyPair, pem
from kubectl_safelabel.core.objects import Json, dig
from kubectl_safelabel.core.options import Connection
from kubectl_safelabel.core.report.errors import ReportedError, Unreachable
from kubectl_safelabel.core.text import quoted
from kubectl_safelabel.kubectl import run_kubectl

_TOKEN_FILE_LIFE = 60  # Seconds until the file is read again, since the kubelet rotates tokens in place.
_OIDC_MARGIN = 10  # kubectl renews an ID token this many seconds before it expires.


class Credential(NamedTuple):
    """An Authorization header, a client certificate or both, with the Unix time at which they expire."""

    authorization: str | None = None
    pair: KeyPair | None = None
    expires: float = math.inf


class Login:
    """The credential that all threads share, renewed when it expires or the server rejects it."""

    def __init__(self, obtain: Callable[[], Credential]) -> None:
        self._obtain = obtain
        self._lock = threading.Lock()
        self._current = Credential(expires=0)
        self._failure: Unreachable | None = None

    def credential(self, turned_down: Credential | None = None) -> Credential:
        """Return the current credential, first renewing it if it has expired or is `turned_down`."""
        with self._lock:
            if self._failure:  # A failure is remembered, so that waiting threads do not each prompt the user.
                raise self._failure
            if self._current is turned_down or self._current.expires <= time.time():
                try:
                    self._current = self._obtain()
                except Unreachable as failure:
                    self._failure = failure
                    raise
            return self._current


def login_for(config: Config, flags: Connection, stdin_is_taken: bool) -> Login:
    """Return a login that uses the kubeconfig user's first method, in kubectl's order of preference."""
    user = config.user
    if not config.server.startswith("https://"):  # kubectl never sends credentials in the clear.
        return Login(Credential)
    certificate = pem(user, "client-certificate")
    pair = KeyPair(certificate, pem(user, "client-key")) if certificate else None
    if user.get("tokenFile"):
        return Login(lambda: Credential(_token_from(user["tokenFile"]), pair, time.time() + _TOKEN_FILE_LIFE))
    if user.get("token"):
        return Login(lambda: Credential(_bearer(user["token"]), pair))
    if user.get("username"):
        basic = base64.b64encode(f"{user['username']}:{user.get('password') or ''}".encode()).decode()
        return Login(lambda: Credential(f"Basic {basic}", pair))
    if user.get("auth-provider"):
        return Login(lambda: _oidc(flags)._replace(pair=pair))
    if pair:
        return Login(lambda: Credential(pair=pair))
    if user.get("exec"):
        return Login(functools.partial(_from_plugin, config, stdin_is_taken))
    raise Unreachable(
        "login-failed", f"there are no credentials for {config.server}", "log in, or pass --token"
    )


def impersonation_headers(user: Json) -> list[tuple[str, str]]:
    """Return the Impersonate-* headers that a kubeconfig user entry asks for."""
    details = [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    details += [("Impersonate-Uid", user["as-uid"])] if user.get("as-uid") else []
    for key, values in (user.get("as-user-extra") or {}).items():
        name = f"Impersonate-Extra-{urllib.parse.quote(str(key), safe='')}"
        as_list = values if isinstance(values, list) else [values]
        details += [(name, value) for value in as_list]
    if details and not user.get("as"):
        raise bad_config("a group or uid can be impersonated only with a user", "add --as")
    headers = [("Impersonate-User", user["as"]), *details] if user.get("as") else []
    for _, value in headers:
        if not str(value).isprintable():
            raise bad_config(f"cannot impersonate {quoted(str(value))}", "remove the control character")
    # http.client sends a header as Latin-1, and the server reads it as UTF-8.
    return [(name, str(value).encode().decode("latin-1")) for name, value in headers]


def _bearer(token: str) -> str:
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise Unreachable("login-failed", "the token is empty, or is not one line of ASCII", "get a new one")
    return f"Bearer {token}"


def _token_from(path: str) -> str:
    try:
        return _bearer(Path(path).read_text("utf-8-sig", "replace"))
    except OSError as error:
        raise bad_config(f"cannot read tokenFile {path}: {error.strerror}", "check the path") from None


def _from_plugin(config: Config, stdin_is_taken: bool) -> Credential:
    from kubectl_safelabel.cluster.exec_plugin import run_plugin

    token, pair, expires = run_plugin(config, stdin_is_taken)
    return Credential(token and _bearer(token), pair, expires)


def _oidc(flags: Connection) -> Credential:
    """Return the OIDC ID token as a credential, after having kubectl renew the token if it has expired.

    Renewal is left to kubectl, because kubectl can also save the single-use refresh token safely.
    """
    token, expires = _id_token(flags)
    if expires <= time.time():
        words = flags.as_flags()
        try:
            run_kubectl(
                "get", "--raw=/version", "--request-timeout=15s", *words, purpose="renewing the login"
            )
        except ReportedError:  # The error is not shown, as it may quote the identity provider's answer.
            message = "the OIDC login has expired, and could not be renewed"
            raise Unreachable(
                "login-failed", message, "log in again; `kubectl version` shows the cause"
            ) from None
        token, expires = _id_token(flags)
    return Credential(_bearer(token), expires=expires)


def _id_token(flags: Connection) -> tuple[str, float]:
    """Return the ID token in the kubeconfig on disk and the time to renew it, which is 0 if unknown."""
    provider = load_config(flags).user.get("auth-provider")
    if (name := dig(provider, "name")) != "oidc":
        raise bad_config(
            f"auth provider {quoted(str(name))} is not supported", "use its exec credential plugin"
        )
    token = str(dig(provider, "config.id-token") or "")
    try:
        return token, json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"] - _OIDC_MARGIN
    except (LookupError, TypeError, ValueError):
        return token, 0
