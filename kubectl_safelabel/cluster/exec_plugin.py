"""Support for exec credential plugins, such as those of EKS, GKE and AKS."""

import base64
import datetime
import json
import math
import os
import re
import subprocess
from typing import Any

from kubectl_safelabel.cluster.kubeconfig import Config, bad_config
from kubectl_safelabel.cluster.tls import KeyPair, pem
from kubectl_safelabel.core.objects import Json, dig
from kubectl_safelabel.core.report.errors import Unreachable

_API_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_CLUSTER_FIELDS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "proxy-url",
    "disable-compression",
)


def run_plugin(config: Config, stdin_is_taken: bool) -> tuple[str | None, KeyPair | None, float]:
    """Run the user's exec plugin, and return its token, its key pair and their expiry as a Unix time."""
    plugin = config.user["exec"]
    if not plugin.get("command") or plugin.get("apiVersion") not in _API_VERSIONS:
        raise bad_config(f"an exec plugin needs a command, and the apiVersion {' or '.join(_API_VERSIONS)}")
    interactive = plugin.get("interactiveMode") != "Never" and not stdin_is_taken and os.isatty(0)
    if plugin.get("interactiveMode") == "Always" and not interactive:
        raise _failed(
            plugin, "needs a terminal for its input", "run on a terminal, without piping anything in"
        )
    try:
        done = subprocess.run(
            [plugin["command"], *map(str, plugin.get("args") or ())],
            env=_environment(config, interactive),
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,  # Stderr is not captured, so that the user sees the plugin's prompts.
        )
    except OSError as error:
        hint = " ".join(str(plugin.get("installHint") or "install it, or correct the kubeconfig").split())
        raise _failed(plugin, f"cannot be run: {error.strerror}", hint) from None
    if done.returncode:
        raise _failed(
            plugin, f"exited with code {done.returncode}", "see its message above, and log in again"
        )
    try:
        return _parse(json.loads(done.stdout), plugin["apiVersion"])
    except (ValueError, LookupError, TypeError, AttributeError):
        # The plugin's output is left out of the message, because it may hold a token.
        raise _failed(plugin, f"printed no usable {plugin['apiVersion']} credential", "update it") from None


def _environment(config: Config, interactive: bool) -> dict[str, str]:
    plugin = config.user["exec"]
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(config.cluster)
    info = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    plugin_env = {str(dig(item, "name")): str(dig(item, "value") or "") for item in plugin.get("env") or ()}
    return {**os.environ, **plugin_env, "KUBERNETES_EXEC_INFO": json.dumps(info, default=str)}


def _cluster_info(cluster: Json) -> Json:
    """Return the cluster details that a plugin with `provideClusterInfo` receives."""
    info = {field: cluster[field] for field in _CLUSTER_FIELDS if cluster.get(field)}
    if authority := pem(cluster, "certificate-authority"):
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    for extension in cluster.get("extensions") or ():
        if dig(extension, "name") == "client.authentication.k8s.io/exec":
            info["config"] = extension.get("extension")
    return info


def _parse(reply: Any, api_version: str) -> tuple[str | None, KeyPair | None, float]:
    """Return the token, key pair and expiry in an ExecCredential, or raise if it is malformed."""
    status = reply["status"]
    token, certificate, stamp = map(status.get, ("token", "clientCertificateData", "expirationTimestamp"))
    pair = KeyPair(certificate.encode(), status["clientKeyData"].encode()) if certificate else None
    if reply["apiVersion"] != api_version or not (token or pair):
        raise ValueError
    expires = math.inf
    if stamp:
        whole_seconds = re.sub(r"\.\d+", "", stamp)
        expires = datetime.datetime.strptime(whole_seconds, "%Y-%m-%dT%H:%M:%S%z").timestamp()
    return token and token.strip(), pair, expires


def _failed(plugin: Json, problem: str, suggestion: str) -> Unreachable:
    return Unreachable("login-failed", f"credential plugin {plugin['command']} {problem}", suggestion)
