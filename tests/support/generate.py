"""Seeded, awkward keys and values."""

_PIECES = [
    *"aaabbzAZ0199--__..",
    *(
        "/",
        " ",
        "+",
        "@",
        ":",
        ",",
        "~",
        "*",
        "\n",
        "\r",
        "\t",
        "\x1b",
        "é",
        "٣",
        "\u00a0",
        "\u201c",
        "\u212a",
    ),
    *("a" * 30, "a" * 61, "b" * 62, "example.com", "1.2.3.4"),
]


def word(rng):
    pieces = (
        _PIECES if rng.random() < 0.5 else [piece for piece in _PIECES if piece.isascii() and piece.isalnum()]
    )
    return "".join(rng.choices(pieces, k=rng.choice([0, 1, 1, 2, 3, 3, 5])))


def key(rng):
    long_prefix = ".".join(["p" * 80] * 3) + "." + "q" * rng.randint(9, 12)
    prefix = rng.choice(
        [None, None, "example.com", word(rng), f"{word(rng)}.{word(rng)}".lower(), long_prefix]
    )
    return word(rng) if prefix is None else f"{prefix}/{word(rng)}"
