"""The steps of a release. They read TAG, HOMEPAGE and RELEASE_URL from the environment."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from kubectl_safelabel import __version__
from scripts import dist
from scripts.tools import ROOT, pip

FOLDER = ROOT / "dist"
INDEX = "plugins/safelabel.yaml"
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)")
# The index has one manifest for all users, so it cannot offer a pre-release.
_FINAL_VERSION = re.compile(r"\d+\.\d+\.\d+")


def setting(name: str) -> str:
    return os.environ.get(name, "").rstrip("/") or sys.exit(f"Set {name}, as docs/releasing.md describes.")


def check_tag() -> None:
    if not _FINAL_VERSION.fullmatch(__version__):
        sys.exit(
            f"The version is {__version__}, but krew's index needs three numbers, so nothing is released. "
            "Set a version such as 1.2.0 in kubectl_safelabel/__init__.py."
        )
    if (tag := setting("TAG")) != f"v{__version__}":
        sys.exit(
            f"The tag is {tag}, but the version is v{__version__}, so nothing is released. "
            f"Use the tag v{__version__}, or change the version in kubectl_safelabel/__init__.py."
        )


def build(targets: list[str]) -> None:
    """Fill dist/ with all that a release has attached."""
    homepage, release_url = setting("HOMEPAGE"), setting("RELEASE_URL")
    shutil.rmtree(FOLDER, ignore_errors=True)
    dist.build(FOLDER, targets, release_url, homepage)
    build_wheel(homepage)
    lines = [f"{dist.sha256(path)}  {path.name}\n" for path in sorted(FOLDER.iterdir())]
    (FOLDER / "checksums.txt").write_text("".join(lines))


def build_wheel(homepage: str) -> None:
    """A package index shows the README without the repository, so its links get the tag's address."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder)
        shutil.copytree(ROOT / "kubectl_safelabel", source / "kubectl_safelabel")
        for name in ("LICENSE", "pyproject.toml"):
            shutil.copy(ROOT / name, source)
        readme, settings = ((ROOT / name).read_text() for name in ("README.md", "setup.cfg"))
        (source / "README.md").write_text(_RELATIVE_LINK.sub(f"{homepage}/blob/v{__version__}/", readme))
        url = homepage.replace("%", "%%")
        (source / "setup.cfg").write_text(settings.replace("[metadata]\n", f"[metadata]\nurl = {url}\n"))
        pip("wheel", "--no-deps", "--wheel-dir", FOLDER, source)


def update_index() -> None:
    """Push the release's manifest to origin's default branch, which is the one that krew reads."""
    built = FOLDER / "safelabel.yaml"
    manifest = built.read_text() if built.exists() else ""
    if f"{setting('RELEASE_URL')}/" not in manifest or f"  version: v{__version__}\n" not in manifest:
        sys.exit(
            f"dist/ holds no manifest of this release, so {INDEX} stays as it is. Run make release first."
        )
    branch = re.match(r"ref: (\S+)", git("ls-remote", "--symref", "origin", "HEAD"))[1]
    git("fetch", "--quiet", "origin", branch)
    with tempfile.TemporaryDirectory() as folder:
        git("worktree", "add", "--quiet", "--detach", folder, "FETCH_HEAD")
        path = Path(folder, INDEX)
        offered = path.read_text() if path.exists() else ""
        if offered == manifest or (offered and version_in(offered) > version_in(manifest)):
            print(f"{INDEX} already offers this release or a later one, so it stays as it is.")
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_text(manifest)
            git("-C", folder, "add", INDEX)
            git("-C", folder, "commit", "--quiet", f"--message=Offer v{__version__} through krew")
            git("-C", folder, "push", "--quiet", "origin", f"HEAD:{branch}")
    git("worktree", "prune")


def version_in(manifest: str) -> list[int]:
    return [int(number) for number in re.search(r"(?m)^  version: v([\d.]+)", manifest)[1].split(".")]


def git(*words: str) -> str:
    done = subprocess.run(["git", *words], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    return done.stdout if done.returncode == 0 else sys.exit(f"{INDEX} was not updated, because git failed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["check-tag", "build", "index"])
    parser.add_argument("--this-machine", action="store_true")
    options = parser.parse_args()
    check_tag()
    if options.step == "build":
        build([dist.this_platform()] if options.this_machine else list(dist.PLATFORMS))
    elif options.step == "index":
        update_index()


if __name__ == "__main__":
    main()
