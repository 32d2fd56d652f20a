"""Seeded, awkward keys, values and selectors."""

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


_KEYS, _VALUES = ("a", "b", "x.io/c"), ("", "1", "01", "10", "v", "V")
_SPELLINGS = {
    "=": "{0}={1}",
    "In": "{0} in ({1})",
    "NotIn": "{0} notin ({1})",
    "Exists": "{0}",
    "DoesNotExist": "!{0}",
    "Gt": "{0}>{1}",
    "Lt": "{0}<{1}",
}


def labels(rng):
    return {key: rng.choice(_VALUES) for key in _KEYS if rng.random() < 0.7}


def selector(rng):
    """One selector, as `-l` takes it and as a manifest holds it."""
    parts, manifest = [], {"matchLabels": {}, "matchExpressions": []}
    for key in rng.choices(_KEYS, k=rng.randint(1, 3)):
        operator = rng.choice(list(_SPELLINGS))
        values = rng.sample(
            _VALUES, {"=": 1, "In": rng.randint(1, 2), "NotIn": rng.randint(1, 2)}.get(operator, 0)
        )
        values = [str(rng.randint(0, 10))] if operator in ("Gt", "Lt") else values
        if operator != "=":
            manifest["matchExpressions"].append({"key": key, "operator": operator, "values": values})
        elif manifest["matchLabels"].setdefault(key, values[0]) != values[0]:
            continue
        parts.append(_SPELLINGS[operator].format(key, ",".join(values)))
    return ",".join(parts), manifest
