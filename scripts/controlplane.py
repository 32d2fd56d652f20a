"""A real etcd and kube-apiserver on 127.0.0.1, for the tests, the demo and the benchmark."""

import base64
import contextlib
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import urllib3

from scripts import tools
from scripts.pki import Authority

USERS = ("admin", "alice", "bob")  # Only admin has any rights to begin with.


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.bin = tools.kubernetes()
        self.authority = Authority(folder)
        self.serving = self.authority.issue("apiserver")
        self.tokens = {user: id_token(time.time() + 86400) for user in USERS}
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.kubeconfig = self.write_kubeconfig(folder / "kubeconfig")
        self.http = urllib3.PoolManager(
            ssl_context=self.authority.trust(), maxsize=32, retries=False, timeout=60
        )

    def write_kubeconfig(
        self, path: Path, server: str | None = None, user: Any = None, namespace: str = "", **cluster: Any
    ) -> Path:
        cluster = {
            "server": server or self.url,
            "certificate-authority": str(self.authority.certificate),
        } | cluster
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "throwaway",
            "contexts": [
                {"name": "throwaway", "context": {"cluster": "local", "user": "me", "namespace": namespace}}
            ],
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "me", "user": {"token": self.tokens["admin"]} if user is None else user}],
        }
        path.write_text(json.dumps(config, indent=2))
        return path

    def environment(self, home: Path) -> dict[str, str]:
        """Finds kubectl and the installed plugin, and nothing of the user's own configuration."""
        folders = [Path(sys.executable).parent, self.bin, "/usr/bin", "/bin"]
        return {
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(home),
            "KUBECONFIG": str(self.kubeconfig),
            "XDG_STATE_HOME": str(home / "state"),
            "LC_ALL": "C.UTF-8",
        }

    def request(self, method: str, path: str, body: Any = None) -> urllib3.BaseHTTPResponse:
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.tokens['admin']}", "Content-Type": media}
        data = None if body is None else json.dumps(body)
        return self.http.request(method, self.url + path, body=data, headers=headers)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        reply = self.request(method, path, body)
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status} {reply.data.decode()}")
        return reply.json()

    @contextlib.contextmanager
    def program(self, name: str, *flags: str, path: Path | None = None) -> Iterator[subprocess.Popen[bytes]]:
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                [path or tools.kubernetes(name) / name, *flags], stdout=log, stderr=log
            )
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    def controllers(self, names: str) -> contextlib.AbstractContextManager[object]:
        return self._client("kube-controller-manager", f"--controllers={names}")

    def scheduler(self) -> contextlib.AbstractContextManager[object]:
        return self._client("kube-scheduler")

    def _client(self, name: str, *flags: str) -> contextlib.AbstractContextManager[object]:
        alone = (f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false")
        return self.program(name, *alone, *flags)

    def wait_until_ready(self, server: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(urllib3.exceptions.HTTPError):
                if all(
                    self.request("GET", p).status == 200 for p in ("/readyz", "/api/v1/namespaces/default")
                ):
                    return
            time.sleep(0.1)
        log = (self.folder / "kube-apiserver.log").read_text()
        raise RuntimeError(f"kube-apiserver did not start:\n{log[-3000:]}")


@contextlib.contextmanager
def running(*server_flags: str, server_path: Path | None = None) -> Iterator[ControlPlane]:
    with tempfile.TemporaryDirectory(prefix="safelabel-") as folder:
        plane = ControlPlane(Path(folder))
        etcd = f"http://127.0.0.1:{free_port()}"
        with (
            plane.program("etcd", *_etcd_flags(plane, etcd)),
            plane.program(
                "kube-apiserver",
                *_server_flags(plane, etcd),
                *(flag.format(folder=folder) for flag in server_flags),
                path=server_path,
            ) as server,
        ):
            plane.wait_until_ready(server)
            yield plane


def id_token(expires: float) -> str:
    """A random token in the shape of a JWT, so that it can also play an OIDC ID token."""
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(expires)}).encode()).decode().rstrip("=")
    return f"e30.{claims}.{secrets.token_hex(16)}"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _etcd_flags(plane: ControlPlane, url: str) -> list[str]:
    peer = f"http://127.0.0.1:{free_port()}"
    return [
        f"--data-dir={plane.folder}/etcd",
        f"--listen-client-urls={url}",
        f"--advertise-client-urls={url}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
        "--unsafe-no-fsync",
    ]


def _server_flags(plane: ControlPlane, etcd: str) -> list[str]:
    tokens = plane.folder / "tokens.csv"
    groups = {"admin": "system:masters"}
    tokens.write_text("".join(f"{t},{u},{u},{groups.get(u, 'people')}\n" for u, t in plane.tokens.items()))
    signer = plane.authority.issue("service-accounts").key
    return [
        f"--etcd-servers={etcd}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={plane.port}",
        f"--tls-cert-file={plane.serving.certificate}",
        f"--tls-private-key-file={plane.serving.key}",
        f"--client-ca-file={plane.authority.certificate}",
        f"--token-auth-file={tokens}",
        "--authorization-mode=RBAC",
        f"--service-account-key-file={signer}",
        f"--service-account-signing-key-file={signer}",
        f"--service-account-issuer={plane.url}",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--disable-admission-plugins=ServiceAccount",  # Lets pods be created with no controller running.
    ]
