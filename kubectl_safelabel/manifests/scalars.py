"""kubectl's rules for reading an unquoted YAML scalar.

PyYAML's rules differ: it reads `y` and `18072e8` as strings, and `1:30` and `2024-01-01` as other types.
"""

import functools
import math
import re

Scalar = str | bool | int | float | None


def _spellings(*words: str) -> list[str]:
    return [spelling for word in words for spelling in (word, word.title(), word.upper())]


_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(_spellings("y", "yes", "on", "true"), True),
    **dict.fromkeys(_spellings("n", "no", "off", "false"), False),
    **dict.fromkeys(_spellings("", "~", "null"), None),
    **dict.fromkeys(_spellings(".inf", "+.inf"), math.inf),
    **dict.fromkeys(_spellings("-.inf"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f]{1,64}|0o[0-7]{1,64}|0b[01]{1,64}|(0[0-7]{0,64})|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)(e[-+]?[0-9]+)?")
_LOOSE_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")


@functools.lru_cache(maxsize=2**14)
def resolve(text: str) -> Scalar:
    """Return the value that kubectl reads from an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or (text[0] == "." and _LOOSE_UNDERSCORE.search(text)):
        return text
    digits = text.replace("_", "").lower()
    if found := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if found[2] else 0)
        if -(2**63) <= whole < 2 ** (63 if digits[0] == "+" else 64):
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def as_key(value: Scalar) -> str:
    """Return the string that kubectl makes of a non-string key, since JSON allows only strings as keys."""
    if isinstance(value, float):
        return f"{value:.7g}"
    return "null" if value is None else str(value).lower()
