"""Where text comes from: files, folders, standard input, URLs and kustomize."""

import fnmatch
import functools
import glob
import json
import os
import re
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.text import without_login
from kubectl_safelabel.manifests import limits

STDIN = "<stdin>"
BUILT = " (built)"  # This ends the name of a kustomization's output.

_ENDINGS = (".json", ".yaml", ".yml")
_BARE_NAME = "Kustomization"  # kustomize also reads a file of this name.
_URL_TIMEOUT = 30
_USUAL_BYTES = 2**16
# Files that Windows saved, joined with `cat`, have a byte order mark where each one began.
BOM = re.compile(r"(?<![^\n}])\ufeff")


OnSkipped = Callable[[str, str | None], None]  # Takes the name, and the reason if it is worth saying.


class Source(NamedTuple):
    """A file, stream, URL or kustomize build that can be read on demand."""

    name: str
    fetch: Callable[[], bytes]
    most: int | None = limits.MAX_BYTES  # The size limit in bytes, or None for no limit.
    real_path: str | None = None  # The path with symlinks resolved, or None if this is not a file on disk.
    why_skipped: str | None = None  # Set for a file in a folder that looks like a manifest, and is not read.
    is_only_for_kustomize: bool = False  # Whether `kubectl -f FOLDER` passes over it.

    def read(self) -> str:
        """Return the decoded text, without byte order marks."""
        return without_boms(decoded(self.data(), self.name)[0])

    def data(self) -> bytes:
        """Return the raw bytes. Raise ReportedError if they cannot be read or exceed the size limit."""
        try:
            data = self.fetch()
        except OSError as error:
            raise _unreadable(error, Place(self.name)) from None
        if self.most is not None and len(data) > self.most:
            raise limits.too_large(Place(self.name), self.most)
        return data


def decoded(data: bytes, name: str) -> tuple[str, str]:
    """Return the text with its byte order marks, and the encoding that gives the same bytes back."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    encoding += ("-le" if data[0] == 0xFF else "-be") if encoding in ("utf-16", "utf-32") else ""
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        place = Place(name, data.count(b"\n", 0, error.start) + 1, 1)
        raise ReportedError(
            "unreadable", "this line is not UTF-8 text", "save the file as UTF-8", place
        ) from None


def without_boms(text: str) -> str:
    return BOM.sub("", text) if "\ufeff" in text else text


def sources(targets: Targets, on_skipped: OnSkipped) -> Iterator[Source]:
    """Yield the sources that `-f` and `-k` name, and pass the names of excluded ones to `on_skipped`.

    Nothing is read yet, so that one bad file need not hide the others.
    """
    for source in _all_sources(targets):
        if is_excluded(source.name, targets):
            on_skipped(source.name, None)
        elif source.why_skipped:
            on_skipped(source.name, source.why_skipped)
        else:
            yield source


def no_files(targets: Targets) -> Finding:
    """Return the warning for a run that found no file, so that the run is not mistaken for a clean one."""
    message = f"found no .yaml, .yml or .json file in {', '.join(targets.as_typed())}"
    return Finding(Severity.WARNING, "no-match", message, "check -f; -R reads subfolders")


def is_excluded(name: str, targets: Targets) -> bool:
    """Return True if a pattern of --exclude matches the whole path, or any part of it between slashes."""
    patterns = (os.path.normpath(pattern).removeprefix("**/").lstrip("/") for pattern in targets.exclude)
    return any(fnmatch.fnmatch(f"/{os.path.normpath(name)}/", f"*/{pattern}/*") for pattern in patterns)


def _all_sources(targets: Targets) -> Iterator[Source]:
    if targets.kustomize:
        yield Source(targets.kustomize + BUILT, functools.partial(_kustomize, targets.kustomize))
    for name in targets.files:
        if name.startswith(("http://", "https://")):
            yield _url_source(name)
            continue
        paths = [name] if os.path.exists(name) else sorted(glob.glob(name)) or [name]
        for path in paths:
            yield from (
                _folder_sources(path, targets.recursive) if os.path.isdir(path) else [file_source(path)]
            )


def file_source(path: str, limited: bool = True) -> Source:
    """Return the source for a file, or for standard input if the path is `-`.

    Pass `limited=False` for a saved report, which may be as large as a run made it. Then only a stream
    has a size limit, because a stream may be endless.
    """
    most = limits.MAX_BYTES if limited else None if os.path.isfile(path) else limits.MAX_PIPED_REPORT_BYTES

    def fetch() -> bytes:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            return _take(file, most)

    return Source(STDIN, fetch, most) if path == "-" else Source(path, fetch, most, real_path(path))


def folders_above(path: str) -> Iterator[str]:
    """Yield the folder that holds the path, and then each folder above that."""
    while (folder := os.path.dirname(path)) != path:
        yield (path := folder)


def real_path(name: str) -> str:
    """Return the path with symlinks resolved. Directories are cached, because many files share each."""
    folder, file = os.path.split(name if os.path.isabs(name) else os.path.join(os.getcwd(), name))
    if file in ("", ".", "..") or os.path.islink(name):
        return os.path.realpath(name)
    return os.path.join(_real_folder(folder), file)


_real_folder = functools.cache(os.path.realpath)


def _folder_sources(folder: str, recursive: bool) -> Iterator[Source]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield file_source(folder)  # Reading it will fail, and say why.
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _folder_sources(entry.path, recursive) if recursive else ()
        elif (is_bare := entry.name == _BARE_NAME) or entry.name.lower().endswith(_ENDINGS):
            source = file_source(entry.path)
            yield source._replace(why_skipped=_why_skipped(entry), is_only_for_kustomize=is_bare)


def _why_skipped(entry: os.DirEntry[str]) -> str | None:
    if not entry.name.endswith((*_ENDINGS, _BARE_NAME)):
        return "kubectl reads only endings in lowercase; to read it, name it with -f"
    # Reading a pipe would wait for ever. A broken link is read, which reports it.
    is_special = not entry.is_file() and os.path.exists(entry.path)
    return "it is not a regular file" if is_special else None


def _url_source(url: str) -> Source:
    # The user name, the password and the query may all be secrets, so the source is named without them.
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    login, _, host = host.rpartition("@")
    bare = f"{scheme}://{host}{slash}{path}"
    return Source(bare.partition("?")[0], functools.partial(_download, bare, login))


def _download(url: str, login: str) -> bytes:
    import base64
    import http.client
    import urllib.parse
    import urllib.request

    try:
        request = urllib.request.Request(url)
        if login:
            secret = base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
            request.add_unredirected_header("Authorization", f"Basic {secret}")
        with urllib.request.urlopen(request, timeout=_URL_TIMEOUT) as reply:
            data = _take(reply)
            if reply.length and len(data) <= limits.MAX_BYTES:
                raise OSError("the reply was cut short")
            return data
    except (http.client.HTTPException, ValueError):
        raise OSError("the URL or its reply is malformed") from None


def _kustomize(folder: str) -> bytes:
    from kubectl_safelabel.manifests.kustomize.running import run_kustomize

    return run_kustomize(folder, without_login(folder) if "://" in folder else folder)


def _take(stream: IO[bytes], most: int | None = limits.MAX_BYTES) -> bytes:
    """Read up to one byte more than the limit, so that the caller can tell if the stream is too large."""
    start = stream.read(_USUAL_BYTES)  # Start small, because read(n) allocates all n bytes at once.
    if len(start) < _USUAL_BYTES:
        return start
    return start + stream.read(-1 if most is None else most + 1 - len(start))


def _unreadable(error: OSError, place: Place) -> ReportedError:
    return ReportedError(
        "unreadable", f"cannot be read: {error.strerror or error}", "check the name and its access", place
    )
