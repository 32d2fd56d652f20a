"""Our parser of a reply's headers, held against the standard library's."""

import io
import random

from kubectl_safelabel.cluster import headers

PLAIN = [
    b"Content-Type: application/json",
    b"Content-Length: 2",
    b'Warning: 299 - "a: b"',
    b"Warning: 299 - c",
]
ODD = [
    b" folded",
    b"Empty:",
    b"Tight:1",
    b"Wide:  1 ",
    b"Name: caf\xe9",
    b"no colon",
    b"Tab: a\tb",
    b"A: b\rc",
]


def parsed(parse, reply, buffer_size):
    file = io.BufferedReader(io.BytesIO(reply), buffer_size)
    return parse(file).items(), file.read()


def test_the_headers_and_the_rest_of_the_reply_are_those_that_the_library_finds():
    for seed in range(2000):
        draw = random.Random(seed)
        lines = draw.choices(draw.choice([PLAIN, PLAIN + ODD]), k=draw.randrange(6))
        end = draw.choice([b"\r\n", b"\r\n", b"\n"])
        reply = b"".join(line + end for line in lines) + draw.choice(
            [end + b"{}", end + b"A: b\r\n\r\n", b""]
        )
        size = draw.choice([16, 8192])
        assert parsed(headers.parse_headers, reply, size) == parsed(headers._parse_any, reply, size), reply


def test_plain_headers_do_without_the_library(monkeypatch):
    monkeypatch.delattr(headers, "_parse_any")
    found, rest = parsed(headers.parse_headers, b"\r\n".join([*PLAIN, b"", b"{}"]), 8192)
    assert (len(found), rest) == (len(PLAIN), b"{}")
