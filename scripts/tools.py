"""Download what the tests and the demo run, once, into the user's cache folder."""

import asyncio
import hashlib
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubectl-safelabel-dev"
BARE_PYTHONS = ("3.9", "3.10", "3.11", "3.12", "3.13")


def cached(name: str, recipe: str, fill: Callable[[Path], object]) -> Path:
    """A folder that `fill` has completed. Another recipe gets another folder."""
    folder = CACHE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    if not (folder / ".complete").exists():
        print(f"Downloading {name} into {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        fill(folder)
        (folder / ".complete").touch()
    return folder


def conda_forge(name: str, *specs: str) -> Path:
    """The bin folder of these conda-forge packages."""

    async def install(prefix: Path) -> None:
        import rattler

        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        await rattler.install(records, target_prefix=prefix, show_progress=False)

    return cached(name, " ".join(specs), lambda prefix: asyncio.run(install(prefix))) / "bin"


def pip(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "pip", "-qq", *map(str, arguments)], check=True)


def kubernetes(program: str = "kubectl") -> Path:
    """The folder with this program. envtest's has kubectl, etcd and kube-apiserver, and no controllers."""
    own = os.environ.get("KUBEBUILDER_ASSETS")
    if own and (program not in ("kube-controller-manager", "kube-scheduler") or Path(own, program).exists()):
        return Path(own).resolve()
    return conda_forge("kubernetes", "kubernetes-server=1.34", "kubernetes-client=1.34", "etcd")


def old_server() -> Path:
    """It has neither aggregated discovery nor OpenAPI v3."""
    return conda_forge("old-kubernetes", "kubernetes-server=1.21") / "kube-apiserver"


def krew_and_oc() -> Path:
    return conda_forge("krew-and-oc", "kubectl-krew=0.5", "openshift-cli=4.20")


def helm_and_sops() -> Path:
    return conda_forge("helm-and-sops", "kubernetes-helm", "go-sops", "age")


def helm_3() -> Path:
    """It applies on the client's side, where Helm 4 applies on the server's."""
    return conda_forge("helm-3", "kubernetes-helm=3")


def actionlint() -> Path:
    """actionlint runs shellcheck on a workflow's scripts, if it is on PATH."""
    return conda_forge("actionlint", "actionlint", "shellcheck")


def renderers() -> Path:
    """Its jsonnet is the library for the Python in this folder."""
    return conda_forge("renderers", "helmfile", "jsonnet", "flux=2")


def bare_python(version: str) -> Path:
    """The bin folder of a Python that has none of our dependencies."""
    return conda_forge(f"python{version}", f"python={version}")


def wheelhouse() -> Path:
    """Wheels of all that `pip install .` needs on this Python."""
    needs = ("setuptools>=77", "kubernetes>=37,<38", "tabulate>=0.9,<0.10")
    recipe = f"{needs} {sys.version} {(ROOT / 'setup.cfg').read_text()}"
    return cached("wheelhouse", recipe, lambda folder: pip("download", "--dest", folder, *needs))
