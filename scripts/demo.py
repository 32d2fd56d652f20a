"""`make demo`: a short tour, on a throwaway control plane."""

import shlex
import subprocess
import sys

from scripts import controlplane

POD = {"containers": [{"name": "main", "image": "pause"}]}
READY = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
STEPS = [
    ("node/x zone- cluster=blue node-role.kubernetes.io/infra= d- --overwrite", 0),
    ("pod/web app-", 1),
    ("--uses app", 0),
    ("node/x --rename cluster=example.com/cluster", 0),
    ("--undo", 0),
]


def furnish(plane: controlplane.ControlPlane) -> None:
    home, web = "/api/v1/namespaces/default", {"app": "web"}
    plane.call(
        "POST",
        "/api/v1/nodes",
        {"metadata": {"name": "x", "labels": {"zone": "us-east", "cluster": "green"}}},
    )
    plane.call("POST", f"{home}/pods", {"metadata": {"name": "web", "labels": web}, "spec": POD})
    plane.call("PATCH", f"{home}/pods/web/status", READY)
    plane.call(
        "POST",
        f"{home}/services",
        {"metadata": {"name": "web"}, "spec": {"selector": web, "ports": [{"port": 80}]}},
    )


def main() -> None:
    print("Starting etcd and kube-apiserver on 127.0.0.1", flush=True)
    with controlplane.running() as plane:
        furnish(plane)
        for arguments, expected in STEPS:
            print(f"\n$ kubectl safelabel {arguments}", flush=True)
            command = ["kubectl", "safelabel", *shlex.split(arguments)]
            # With no terminal to read from, a disruptive change is refused, and not asked about.
            code = subprocess.run(
                command, env=plane.environment(plane.folder), stdin=subprocess.DEVNULL
            ).returncode
            if code != expected:
                sys.exit(f"The demo expected exit code {expected}, and got {code}")
    print("\nThe control plane is stopped and its files are removed.")


if __name__ == "__main__":
    main()
