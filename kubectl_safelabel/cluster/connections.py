"""Connections that can be opened before they are needed, and that send each request in one piece."""

import contextlib
import ssl
from typing import Any

import urllib3
from urllib3.connection import HTTPSConnection


class Connection(HTTPSConnection):
    """A connection that may wait in the pool before its first request. Opening takes two round trips."""

    _unsent: list[bytes] | None = None

    def request(self, *arguments: Any, **options: Any) -> None:
        """Send the headers and the body together, so that the server and each proxy wake only once."""
        self._unsent = pieces = list[bytes]()
        try:
            super().request(*arguments, **options)
        finally:
            self._unsent = None
        self.send(b"".join(pieces))

    def send(self, data: Any) -> None:
        if self._unsent is None:
            super().send(data)
        else:
            self._unsent.append(data)

    @property
    def is_connected(self) -> bool:
        """Return True unless the server has hung up.

        urllib3 takes anything to read for that, but a TLS 1.3 server also sends tickets after the handshake.
        """
        if super().is_connected or not self.sock:
            return bool(self.sock)
        self.sock.settimeout(0)  # Each request sets its own.
        try:
            self.sock.recv(1)
        except OSError as error:
            return isinstance(error, ssl.SSLWantReadError)
        return False


def open_one(pool: urllib3.HTTPConnectionPool, timeout: float) -> None:
    """Add an open connection to the pool. urllib3 has no public way to do that without a request."""
    with contextlib.suppress(urllib3.exceptions.HTTPError, OSError):
        connection = pool._get_conn()
        if connection.is_closed:
            connection.timeout = timeout
            try:
                connection.connect()
            except BaseException:
                connection.close()
                raise
        pool._put_conn(connection)
