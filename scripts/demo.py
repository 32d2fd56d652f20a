"""`make demo`: label a node on a throwaway control plane."""

import shlex
import subprocess
import sys

from scripts import controlplane

NODE = {"metadata": {"name": "x", "labels": {"zone": "us-east", "cluster": "green"}}}
STEPS = [
    ("node/x zone- cluster=blue node-role.kubernetes.io/infra= d- --overwrite", 0),
    ("node/x team=pay foo=bar/baz", 1),
    ("node/x --list", 0),
]


def main() -> None:
    print("Starting etcd and kube-apiserver on 127.0.0.1", flush=True)
    with controlplane.running() as plane:
        plane.call("POST", "/api/v1/nodes", NODE)
        for arguments, expected in STEPS:
            print(f"\n$ kubectl safelabel {arguments}", flush=True)
            command = ["kubectl", "safelabel", *shlex.split(arguments)]
            code = subprocess.run(command, env=plane.environment(plane.folder)).returncode
            if code != expected:
                sys.exit(f"The demo expected exit code {expected}, and got {code}")
    print("\nThe control plane is stopped and its files are removed.")


if __name__ == "__main__":
    main()
