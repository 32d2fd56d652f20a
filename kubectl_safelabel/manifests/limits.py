"""The limits on the size of input, and the errors for exceeding them."""

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Place

MAX_BYTES = 64 * 2**20
MAX_PIPED_REPORT_BYTES = 2**30
MAX_DEPTH = 100
MAX_ALIASED_NODES = 1_000_000
CHARACTERS_PER_NODE = 32  # Toward the alias limit, a string counts one extra node per this many characters.


def too_large(place: Place, most: int) -> ReportedError:
    return ReportedError("too-large", f"the file is over the limit of {most // 2**20} MiB", "split it", place)


def too_deep(place: Place) -> ReportedError:
    return ReportedError("too-large", f"nesting is over the limit of {MAX_DEPTH} levels", "flatten it", place)


def too_many_aliases(place: Place) -> ReportedError:
    message = f"aliases expand past the limit of {MAX_ALIASED_NODES:,} nodes"
    return ReportedError("too-large", message, "use fewer aliases, or split the file", place)
