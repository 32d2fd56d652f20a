"""The TLS context: whom we trust, and the certificate that we show."""

import base64
import contextlib
import os
import ssl
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kubectl_safelabel.cluster.kubeconfig import bad_config
from kubectl_safelabel.core.objects import Json


class KeyPair(NamedTuple):
    certificate: bytes
    key: bytes


def pem(entry: Json, field: str) -> bytes:
    """The contents of a kubeconfig field that is either a path or, ending in `-data`, base64."""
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
    authority = pem(cluster, "certificate-authority")
    try:
        context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
    except ssl.SSLError:
        raise bad_config("the certificate authority is not a PEM certificate") from None
    # Go accepts the CA of an old cluster, which has no key identifiers, and trusts an intermediate CA.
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
    """`ssl` takes keys only by path. A pipe has one, and leaves nothing behind however the process ends."""
    if os.name == "nt":
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "pem").write_bytes(content)
            yield os.path.join(folder, "pem")
        return
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)  # Whatever is too large for a pipe is no key, and must not hang us.
    os.write(write_end, content)
    os.close(write_end)
    try:
        yield f"/dev/fd/{read_end}"
    finally:
        os.close(read_end)
