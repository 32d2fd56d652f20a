"""`--help`, laid out as kubectl's is."""

from kubectl_safelabel.cli.flags import GROUPS, Flag

_OPENING = """\
Update labels, all or nothing, and report what became of each.

Examples:
  # Add one label, change another and remove a third, in one patch
  kubectl safelabel node/x team=pay cluster=blue zone- --overwrite

  # See what the server would do to every pod of an app
  kubectl safelabel pods -l app=web tier=front --dry-run=server

  # Print a node's labels
  kubectl safelabel node x --list

  # Label the pods of a deployment, and not the deployment itself
  kubectl safelabel deploy/web team=pay --for pods

  # Find faulty labels, selectors and names in a folder of manifests
  kubectl safelabel --check -Rf manifests

  # Put back what the last run changed
  kubectl safelabel --undo

  # Edit a manifest, with no cluster
  kubectl safelabel --local -f pod.yaml env=prod -o yaml
"""

_CLOSING = """\
Exit codes:
  0 as asked, 1 refused and nothing written, 2 wrong usage, 3 cluster not reached, 4 partly done

Usage:
  kubectl safelabel TARGETS KEY=VALUE... KEY-... [options]
  kubectl safelabel TARGETS (--list | --check)
  kubectl safelabel (--batch FILE | --undo [REPORT])

  TARGETS is TYPE NAME..., TYPE/NAME..., TYPE[,TYPE] with a selector or --all, -f FILE, or -k DIR.
"""


def help_text() -> str:
    groups = (f"{title} options:\n" + "".join(map(_entry, flags)) for title, flags in GROUPS.items())
    return "\n".join([_OPENING, *groups, _CLOSING])


def _entry(flag: Flag) -> str:
    short = f"-{flag.short}, " if flag.short else ""
    value = f"={flag.value}" if flag.value else ""
    value = f"[{value}]" if value and flag.bare else value
    return f"    {short}--{flag.name}{value}:\n\t{flag.help}\n"
