"""The help: one screen about the main job for `-h`, and every flag, grouped by task, for `--help`."""

from kubectl_safelabel.cli.flags import GROUPS, Flag
from kubectl_safelabel.output.layout import wrapped

SHORT_HELP = """\
Update labels, all or nothing, and report what became of each label.

  kubectl safelabel node/x foo=bar                     Add a label
  kubectl safelabel node/x foo=baz old- --overwrite    Change one, remove one
  kubectl safelabel pods -l app=web tier=front         Label what -l selects
  kubectl safelabel node/x --list -o wide              See who set each label
  kubectl safelabel --uses env                         See what uses a key
  kubectl safelabel ns --all --rename env:Prod=env:prod    Merge two spellings
  kubectl safelabel --undo                             Put back the last change

Choose objects as in kubectl: TYPE NAME..., TYPE/NAME..., TYPE with -l or --all,
-f FILE or -k DIR, with -n, -A and --context.

  --overwrite         Allow a label's value to be replaced.
  --dry-run=server    Write nothing, and show what would happen or break.
  -y, --yes           Go ahead without asking, even if something stops matching.
  --partial           Write the labels that are not refused.
  -o report           Print the result as JSON.

Exit codes: 0 done, 1 refused, 2 wrong usage, 3 no connection, 4 partly done.
--help lists every flag, also for --migrate, --in-place, --check and --diff.
"""
_OPENING = """\
Update labels, all or nothing, and report what became of each label.

  kubectl safelabel TARGETS KEY=VALUE... KEY-... [options]

TARGETS is TYPE NAME..., TYPE/NAME..., TYPE with -l or --all, -f FILE or -k DIR.

Examples:
  # Add one label, change another and remove a third, in one patch
  kubectl safelabel node/x team=pay cluster=blue zone- --overwrite

  # See what the server would do to every pod of an app, and what would break
  kubectl safelabel pods -l app=web tier=front --dry-run=server

  # Put back what the last run changed
  kubectl safelabel --undo

  # List everything that reads a key
  kubectl safelabel --uses team

  # Move a key in a whole namespace, without ever unselecting a pod
  kubectl safelabel --migrate app=app.kubernetes.io/name -n shop

  # Label a folder of manifests, with no cluster
  kubectl safelabel --in-place -Rf manifests team=pay

  # See what a Helm upgrade would do to labels and selectors
  helm template web ./chart | kubectl safelabel --diff -f -
"""

_CLOSING = """\
Exit codes:
  0  Every label is as you asked.
  1  Something was refused, and nothing was written.
  2  The command line is wrong.
  3  The cluster could not be reached, and nothing was written.
  4  Some labels were written, and others were not.
"""
_MARGIN, _WIDTH = 28, 80


def help_text() -> str:
    groups = (f"{title}:\n" + "".join(map(_entry, flags)) for title, flags in GROUPS.items())
    return "\n".join([_OPENING, *groups, _CLOSING])


def _entry(flag: Flag) -> str:
    """Return a flag's lines in the help. The description starts on a new line if the flag is too long."""
    short = f"-{flag.short}, " if flag.short else ""
    value = f"={flag.value}" if flag.value else ""
    value = f"[{value}]" if value and flag.bare else value
    spelling, text = f"  {short}--{flag.name}{value}", "\n".join(wrapped(flag.help, _WIDTH, " " * _MARGIN))
    return f"{spelling}{text[len(spelling) :]}\n" if len(spelling) < _MARGIN - 1 else f"{spelling}\n{text}\n"
