"""`make dist`: an archive for each platform, and the krew manifest that points at them."""

import argparse
import gzip
import hashlib
import io
import json
import platform
import re
import string
import subprocess
import sys
import tarfile
from pathlib import Path

from kubectl_safelabel import __version__
from scripts.tools import ROOT, cached

LOCK = ROOT / "requirements.lock"
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
PLATFORMS = {
    "linux_amd64": "x86_64-manylinux_2_17",
    "linux_arm64": "aarch64-manylinux_2_17",
    "darwin_amd64": "x86_64-apple-darwin",
    "darwin_arm64": "aarch64-apple-darwin",
}
LARGEST_ARCHIVE = 25_000_000
PROGRAMS = ("bin/kubectl-safelabel", "bin/wrapper/kubectl")

# What is never imported, and what holds paths of the machine that built it.
_LEFT_OUT = re.compile(r"kubernetes/aio/|bin/|\.lock$|[^/]+\.dist-info/RECORD$")
_LICENCE = re.compile("licen[cs]e|copying", re.I)


def this_platform() -> str:
    machine = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    return f"{sys.platform}_{machine}"


def packages(target: str) -> list[Path]:
    """The locked packages, unpacked once for each Python."""

    def download(folder: Path) -> None:
        install = (
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
        )
        locked = ("--require-hashes", f"--requirements={LOCK}", f"--python-platform={PLATFORMS[target]}")
        for python in PYTHONS:
            where = (f"--python-version={python}", f"--target={folder / python}")
            subprocess.run([*install, *locked, *where], check=True)

    folder = cached(f"packages-{target}", f"{PYTHONS} {PLATFORMS[target]} {LOCK.read_text()}", download)
    return [folder / python for python in PYTHONS]


def contents(target: str) -> dict[str, Path]:
    sources = [ROOT / "LICENSE", *map(ROOT.joinpath, PROGRAMS), *(ROOT / "kubectl_safelabel").rglob("*.py")]
    files = {path.relative_to(ROOT).as_posix(): path for path in sources}
    for folder in packages(target):
        for metadata in folder.glob("*.dist-info"):
            if not any(_LICENCE.search(path.name) for path in metadata.rglob("*")):
                sys.exit(f"{metadata.stem} carries no licence, so it cannot be bundled")
        # A compiled module has its Python's version in its name, so all of them can lie side by side.
        for path in folder.rglob("*"):
            name = path.relative_to(folder).as_posix()
            if not _LEFT_OUT.match(name) and path.is_file():
                files.setdefault(f"vendor/{name}", path)
    return files


def build_archive(target: str, folder: Path) -> Path:
    """The same bytes every time: sorted names, no owners and no dates."""
    path = folder / f"kubectl-safelabel_v{__version__}_{target}.tar.gz"
    with (
        gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for name, source in sorted(contents(target).items()):
            entry, data = tarfile.TarInfo(name), source.read_bytes()
            entry.size, entry.mode = len(data), 0o755 if name in PROGRAMS else 0o644
            tar.addfile(entry, io.BytesIO(data))
    if path.stat().st_size >= LARGEST_ARCHIVE:
        sys.exit(f"{path} is over {LARGEST_ARCHIVE:,} bytes")
    return path


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def manifest(archives: dict[str, Path], release_url: str, homepage: str) -> str:
    values = {f"sha256_{target}": sha256(path) for target, path in archives.items()}
    values |= {"version": __version__, "release_url": release_url and release_url.rstrip("/") + "/"}
    template = re.sub(r"(?m)^#.*\n", "", (ROOT / "krew-manifest.yaml").read_text())
    head, *platforms = re.split(r"(?m)^(?= +- selector:)", template)
    built = [entry for entry in platforms if any(target in entry for target in archives)]
    return string.Template(head + "".join(built)).substitute(values, homepage=json.dumps(homepage))


def build(folder: Path, targets: list[str], release_url: str, homepage: str = "") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    archives = {target: build_archive(target, folder) for target in targets}
    (folder / "safelabel.yaml").write_text(manifest(archives, release_url, homepage))
    print(*archives.values(), folder / "safelabel.yaml", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--release-url", default="")
    parser.add_argument("--this-machine", action="store_true")
    options = parser.parse_args()
    if options.this_machine and this_platform() not in PLATFORMS:
        sys.exit(f"There is no archive for {this_platform()}; run `pipx install .` instead")
    build(options.folder, [this_platform()] if options.this_machine else list(PLATFORMS), options.release_url)
    if not (options.release_url or options.this_machine):
        print("RELEASE_URL is not set, so this manifest installs only with krew's --archive.")


if __name__ == "__main__":
    main()
