"""The TLS context for the API server: the authorities to trust, and the client certificate to present."""

import base64
import contextlib
import os
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kubectl_safelabel.cluster.kubeconfig import bad_config
from kubectl_safelabel.core.objects import Json


class KeyPair(NamedTuple):
    """A client certificate and its private key, both in PEM form."""

    certificate: bytes
    key: bytes


def pem(entry: Json, field: str) -> bytes:
    """Return the contents of the file at a kubeconfig field, or of its base64 `-data` counterpart."""
    path, data = entry.get(field), entry.get(f"{field}-data")
    if path and data:
        raise bad_config(f"both {field} and {field}-data are set", "keep one")
    try:
        return Path(path).read_bytes() if path else base64.b64decode(data or "")
    except OSError as error:
        raise bad_config(f"cannot read {field} {path}: {error.strerror}", "check the path") from None
    except ValueError:
        raise bad_config(f"{field}-data is not base64") from None


def tls_context(cluster: Json, pair: KeyPair | None) -> ssl.SSLContext:
    """Return the TLS context for a kubeconfig cluster entry and an optional client certificate."""
    authority = pem(cluster, "certificate-authority")
    try:
        context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
    except ssl.SSLError:
        raise bad_config("the certificate authority is not a PEM certificate") from None
    # These flags match Go, and so kubectl, which accepts an old cluster's CA that has no key identifiers, and
    # trusts an intermediate CA without its root.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if cluster.get("insecure-skip-tls-verify"):
        if authority:
            raise bad_config("a certificate authority and insecure-skip-tls-verify are both set", "keep one")
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if pair:
        try:
            with _as_path(pair.certificate) as certificate, _as_path(pair.key) as key:
                context.load_cert_chain(certificate, key, password="")
        except OSError:
            raise bad_config(
                "the client certificate and key are not a matching, unencrypted PEM pair"
            ) from None
    return context


@contextlib.contextmanager
def _as_path(content: bytes) -> Iterator[str]:
    """Yield a path from which the content can be read, because `ssl` loads keys only by path.

    Except on Windows, the path is a pipe's, which leaves no key on disk however the process ends.
    """
    if os.name == "nt":
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "pem").write_bytes(content)
            yield os.path.join(folder, "pem")
        return
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)  # Content too large for a pipe is not a key, and must not hang the run.
    os.write(write_end, content)
    os.close(write_end)
    try:
        yield f"/dev/fd/{read_end}"
    finally:
        os.close(read_end)
