"""The Git repositories that the benchmark of a pull request compares, each with one uncommitted change."""

import functools
import subprocess
from collections.abc import Callable
from pathlib import Path

from scripts.bench.data import DEPLOYMENT

_SERVICE = """\
apiVersion: v1
kind: Service
metadata:
  name: web-{n}
spec:
  selector:
    app: web-{n}
  ports:
    - port: 80
"""


def _application(name: object) -> str:
    return f"{DEPLOYMENT}---\n{_SERVICE}".format(n=name)


def _kustomization(n: int) -> dict[str, str]:
    return {"web.yaml": _application(n), "kustomization.yaml": "resources: [web.yaml]\n"}


def _overlays(n: int) -> dict[str, str]:
    base = {f"base/{name}": text for name, text in _kustomization(n).items()}
    return base | {
        f"{name}/kustomization.yaml": f"namespace: {name}\nresources: [../base]\n"
        for name in ("test", "prod")
    }


# The files in the folder of each application.
LAYOUTS: dict[str, Callable[[int], dict[str, str]]] = {
    "kustomizations": _kustomization,
    "bases with overlays": _overlays,
    "plain files": lambda n: {"web.yaml": _application(n)},
    "copies of one application": lambda _: {"web.yaml": _application(0)},
}


@functools.cache
def applications(folder: Path, layout: str, count: int) -> Path:
    files = {f"app-{n}/{name}": text for n in range(count) for name, text in LAYOUTS[layout](n).items()}
    return _with_first_file_changed(folder / f"{layout.split()[0]}-{count}-in-git", files)


@functools.cache
def chart(folder: Path) -> Path:
    """Return a repository whose chart/ has 20 applications, and two files of values in ci/."""
    files = {f"chart/templates/web-{n}.yaml": _application(f"{n}-{{{{ .Values.size }}}}") for n in range(20)}
    files["chart/Chart.yaml"] = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
    for name, size in (("values", "usual"), ("ci/small-values", "small"), ("ci/large-values", "large")):
        files[f"chart/{name}.yaml"] = f"size: {size}\n"
    return _with_first_file_changed(folder / "chart-in-git", files)


def renders(root: Path) -> list[str]:
    """Return the calls of helm that the chart needs: one for each side and set of values."""
    values = ["", *(f"-f {path}" for path in sorted(root.glob("chart/ci/*")))]
    return [f"helm template web {root}/chart {flag}" for flag in values * 2]


def _with_first_file_changed(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    settings = ("user.name=bench", "user.email=bench@example.invalid", "commit.gpgsign=false", "gc.auto=0")
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    for words in ("init -q", "add -A", "commit -qm base"):
        subprocess.run([*git, *words.split()], cwd=root, check=True)
    first = root / next(iter(files))
    first.write_text(first.read_text().replace("tier: front", "tier: back"))
    return root
