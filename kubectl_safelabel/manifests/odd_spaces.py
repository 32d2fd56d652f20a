"""The search for a space beside a YAML key that only looks like one, such as a no-break space.

Text pasted from a web page often has them. YAML reads such a space as a part of the key or of the value.
"""

import re

from kubectl_safelabel.core.document import Text
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import character_name, quoted
from kubectl_safelabel.manifests.yaml_reader import scalar_spans

_ODD = re.compile("[\u00a0\u2000-\u200b\u202f\u205f\u3000]")
_SPACE = f"(?: |{_ODD.pattern})"
# A key that starts a line or a member of a flow map, with the spaces before it and around its colon.
_KEY = re.compile(rf"(?:^(?:{_SPACE}|-(?={_SPACE}))*|(?<=[{{,]) *)(\w[\w./-]*){_SPACE}*:(?:{_SPACE}+|$)")


def odd_space_error(text: str, file: str) -> ReportedError | None:
    """Return an error for the first odd space beside a key, outside comments and quoted or block scalars."""
    if not _ODD.search(text):
        return None
    literal = _literal_spans(text)
    for line in re.finditer(r"[^\r\n]+", text):
        for key in _KEY.finditer(line[0].partition("#")[0]):
            if not (odd := _ODD.search(key[0])):
                continue
            offset = line.start() + key.start() + odd.start()
            if not any(offset in span for span in literal):
                message = (
                    f"key {quoted(key[1])} has {character_name(odd[0])} beside it,"
                    " which YAML does not read as a space"
                )
                fix = "delete that character, or type a plain space in its place"
                return ReportedError("syntax", message, fix, Text(text, file).place(offset))
    return None


def _literal_spans(text: str) -> list[range]:
    """Return the offsets of each quoted or block scalar, as far as the text can be scanned."""
    return [range(start, end) for start, end, is_plain in scalar_spans(text) if not is_plain]
