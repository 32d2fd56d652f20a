"""Reading a reply's headers without the parser for e-mail, which takes a tenth of the time of a bulk run."""

import http.client
import re
from collections.abc import Callable
from typing import Any

_PLAIN = re.compile(rb"(?:[A-Za-z0-9-]+: [!-~](?:[ -~]*[!-~])?\r\n){1,90}\r\n")
_parse_any: Callable[..., http.client.HTTPMessage] = http.client.parse_headers


def parse_headers(file: Any, *arguments: Any, **options: Any) -> http.client.HTTPMessage:
    """Return the headers as `http.client` would. It gets those that are not plain, or not all there yet."""
    if not (plain := _PLAIN.match(file.peek())):
        return _parse_any(file, *arguments, **options)
    headers = http.client.HTTPMessage()
    for line in file.read(plain.end()).decode().splitlines()[:-1]:
        name, _, value = line.partition(": ")
        headers[name] = value
    return headers


def speed_up_http_client() -> None:
    """Make `http.client` use `parse_headers`. It has no other way to take a parser."""
    vars(http.client)["parse_headers"] = parse_headers
