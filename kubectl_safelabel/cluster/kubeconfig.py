"""The choice of server and user: kubeconfig files merged as kubectl merges them, with the flags on top.

The `kubernetes` package's loader is not used. In several ordinary set-ups it picks a different context, user
or token than kubectl does, and its errors quote credentials.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from kubectl_safelabel.core.objects import Json, dig
from kubectl_safelabel.core.options import Connection
from kubectl_safelabel.core.report.errors import Unreachable
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.core.text import listed, quoted

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_SECTIONS = ("cluster", "user", "context")
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_SHAPES: dict[str, Any] = {
    **dict.fromkeys((*_FILE_FIELDS, *(f"{field}-data" for field in _FILE_FIELDS[:3])), str),
    **dict.fromkeys(("server", "proxy-url", "tls-server-name", "namespace", "cluster", "user"), str),
    **dict.fromkeys(("token", "username", "password", "as", "as-uid", "exec.command"), str),
    **dict.fromkeys(("as-groups", "exec.args", "exec.env", "extensions"), list),
    **dict.fromkeys(("as-user-extra", "exec", "auth-provider", "auth-provider.config"), dict),
    "insecure-skip-tls-verify": bool,
}


class Config(NamedTuple):
    """The chosen context, whose `cluster` and `user` entries keep the kubeconfig's field names."""

    context: str
    cluster: Json
    user: Json
    namespace: str
    user_name: str = ""

    @property
    def server(self) -> str:
        """Return the server's URL without a trailing slash, adding `http://` if it has no scheme."""
        server = str(self.cluster["server"]).rstrip("/")
        return server if "://" in server else f"http://{server}"


def load_config(flags: Connection) -> Config:
    """Return the configuration that kubectl would use with these flags.

    If neither the kubeconfig nor a flag names a server, a run inside a pod uses the pod's service account.
    """
    current, entries = _merge(_paths(flags))
    name = flags.context or current
    context = _entry(entries, "context", name)
    cluster = _cluster_with_flags(_entry(entries, "cluster", flags.cluster or context.get("cluster")), flags)
    user = _entry(entries, "user", flags.user or context.get("user"))
    namespace = context.get("namespace")
    if not cluster.get("server") and (pod := _in_pod()):
        name, cluster, user = (
            pod.context,
            _cluster_with_flags(pod.cluster, flags),
            {} if flags.token else pod.user,
        )
        namespace = namespace or pod.namespace
    if not cluster.get("server"):
        missing = (
            "the kubeconfig has no current context"
            if entries["context"]
            else "no kubeconfig defines a context"
        )
        fix = "log in, set KUBECONFIG, or pass --kubeconfig, --context or --server"
        raise Unreachable(
            "no-config",
            f"no cluster to talk to: {'the cluster of this context has no server' if name else missing}",
            fix,
        )
    return Config(
        name,
        cluster,
        _user_with_flags(user, flags),
        namespace or "default",
        flags.user or context.get("user") or "",
    )


def bad_config(message: str, suggestion: str = "correct the kubeconfig") -> Unreachable:
    """Return the error for a kubeconfig that cannot be used."""
    return Unreachable("bad-config", message, suggestion)


def _paths(flags: Connection) -> list[str]:
    if flags.kubeconfig:
        return [flags.kubeconfig]
    paths = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
    return [path for path in paths.split(os.pathsep) if os.path.exists(path)]


def _merge(paths: list[str]) -> tuple[str, dict[str, dict[str, Json]]]:
    """Return the current context's name, and the entries of all the files by section and name.

    The first file to set the current context, or to define a name, wins.
    """
    current = ""
    entries: dict[str, dict[str, Json]] = {section: {} for section in _SECTIONS}
    for path in paths:
        config = _read(path)
        current = current or str(config.get("current-context") or "")
        for section in _SECTIONS:
            entries[section] = _section(config, section, path) | entries[section]
    return current, entries


def _read(path: str) -> Json:
    try:
        with open(path, "rb") as file:
            config = next(iter(yaml.load_all(file, yaml.CSafeLoader)), None) or {}
    except OSError as error:
        raise bad_config(f"cannot read kubeconfig {path}: {error.strerror}", "check the path") from None
    except (yaml.YAMLError, ValueError) as error:
        # Only the position is reported, because the error's text may quote a credential.
        mark = getattr(error, "problem_mark", None)
        raise bad_config(f"kubeconfig {Place(path, mark and mark.line + 1)} is not valid YAML") from None
    if not isinstance(config, dict):
        raise bad_config(f"{path} is not a kubeconfig", "check the path")
    return config


def _section(config: Json, section: str, path: str) -> dict[str, Json]:
    """Return one file's clusters, users or contexts by name."""
    items = config.get(f"{section}s") or []
    if not isinstance(items, list) or not all(
        isinstance(item, dict) and isinstance(item.get(section), dict | None) for item in items
    ):
        raise bad_config(f"in kubeconfig {path}, {section}s is not a list of name and {section}")
    entries = {str(item.get("name") or ""): _checked(item.get(section) or {}, path) for item in items}
    if len(entries) < len(items):
        raise bad_config(f"in kubeconfig {path}, two {section}s have the same name", "rename one")
    return entries


def _checked(entry: Json, path: str) -> Json:
    """Check the entry's field types, and return the entry with its paths made absolute.

    A path is relative to the kubeconfig file that it is written in.
    """
    for field, shape in _SHAPES.items():
        if not isinstance(dig(entry, field), shape | None):
            raise bad_config(f"in kubeconfig {path}, {field} has a value of the wrong type")
    folder = os.path.dirname(os.path.abspath(path))
    entry = entry | {field: os.path.join(folder, entry[field]) for field in _FILE_FIELDS if entry.get(field)}
    if os.sep in (command := dig(entry, "exec.command") or ""):
        entry["exec"] = entry["exec"] | {"command": os.path.join(folder, command)}
    return entry


def _entry(entries: dict[str, dict[str, Json]], section: str, name: str | None) -> Json:
    known = entries[section]
    if name and name not in known:
        fix = (
            f"choose from {listed([quoted(other) for other in sorted(known)], 8)}"
            if known
            else "check KUBECONFIG"
        )
        raise bad_config(f"the kubeconfig has no {section} {quoted(name)}", fix)
    return known[name] if name else {}


def _cluster_with_flags(cluster: Json, flags: Connection) -> Json:
    cluster = cluster | _given({"server": flags.server})
    if flags.insecure or flags.certificate_authority:
        cluster["insecure-skip-tls-verify"] = flags.insecure
        cluster |= {"certificate-authority": flags.certificate_authority, "certificate-authority-data": None}
    if flags.server or flags.tls_server_name:
        cluster["tls-server-name"] = flags.tls_server_name
    return cluster


def _user_with_flags(user: Json, flags: Connection) -> Json:
    impersonation = {"as": flags.as_user, "as-groups": flags.as_groups, "as-uid": flags.as_uid}
    user = user | _given({"token": flags.token, **impersonation})
    for field, path in (("client-certificate", flags.client_certificate), ("client-key", flags.client_key)):
        if path:
            user |= {field: path, f"{field}-data": None}
    return user


def _given(values: Json) -> Json:
    return {field: value for field, value in values.items() if value}


def _in_pod() -> Config | None:
    """Return the configuration for the pod's service account, or None outside a pod."""
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    token, namespace_file = SERVICE_ACCOUNT / "token", SERVICE_ACCOUNT / "namespace"
    if not (host and port and os.path.isfile(token)):
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = {"server": server, "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt")}
    namespace = namespace_file.read_text().strip() if namespace_file.exists() else ""
    return Config(
        "in-cluster", cluster, {"tokenFile": str(token)}, os.environ.get("POD_NAMESPACE") or namespace
    )
