"""The table of all flags, from which both the parser and the help are built."""

from typing import NamedTuple

BARE = "\0"  # No argument can hold a NUL, so --undo=$UNSET is not mistaken for a bare --undo.


class Flag(NamedTuple):
    """The definition of a command-line flag."""

    name: str
    short: str
    value: str  # The placeholder for the value in the help. It is empty for a switch.
    help: str
    repeats: bool = False
    bare: str | None = None  # The value if none is given. If this is None, the flag takes the next word.


def switch(name: str, short: str, help_: str) -> Flag:
    """Return a boolean flag, which means "true" when it is given without a value."""
    return Flag(name, short, "", help_, bare="true")


GROUPS = {
    "Labeling": (
        switch("overwrite", "", "Allow a label's value to be replaced."),
        Flag(
            "dry-run",
            "",
            "none|client|server",
            "Show what would happen, and write nothing. With no value, it means client.",
            bare="client",
        ),
        switch("yes", "y", "Go ahead with a disruptive change, without asking."),
        switch("partial", "", "Write the labels that are not refused, instead of writing nothing at all."),
        switch("list", "", "Print the labels, sorted, and change nothing. With -o wide, say who set each."),
        Flag(
            "for",
            "",
            "self,pods,nodes,selectors",
            "Which labels to edit: the object's own (default), its pod template's, its nodes', or its"
            " selectors.",
        ),
        switch(
            "existing",
            "",
            "With --for nodes on a MachineSet, also edit its existing Machines and their Nodes.",
        ),
        Flag(
            "batch",
            "",
            "FILE",
            "Read the edits from a file, or from stdin with -. Each line is TARGETS EDITS.",
        ),
    ),
    "Targets": (
        switch("all", "", "Select every object of these types in the namespace."),
        switch("all-namespaces", "A", "Look in all namespaces."),
        Flag("selector", "l", "SELECTOR", "Select by label, as in -l 'app=web,tier in (a,b)'."),
        Flag("field-selector", "", "SELECTOR", "Select by field, as in spec.nodeName=x."),
        Flag(
            "filename",
            "f",
            "FILE",
            "Select the objects in a file, a folder, a URL, or - for stdin.",
            repeats=True,
        ),
        switch("recursive", "R", "Also read the subfolders of each folder that -f names."),
        Flag(
            "exclude",
            "",
            "GLOB",
            "Skip the files and folders under -f that match this pattern.",
            repeats=True,
        ),
        Flag("kustomize", "k", "DIR", "Select the objects that this kustomization builds."),
        Flag("namespace", "n", "NAME", "Use this namespace instead of the context's."),
        switch("ignore-not-found", "", "Do not fail if an object is missing, or a selector matches nothing."),
    ),
    "Renaming a key": (
        Flag(
            "uses",
            "",
            "KEY[=VALUE]",
            "List the selectors that use a key, or any key under 'PREFIX/*', and count its values. With -f or"
            " -k, look in files instead of the cluster.",
        ),
        Flag(
            "migrate",
            "",
            "OLD=NEW",
            "Move a key in labels, templates and selectors, in three steps that never leave anything"
            " unselected. Without targets, move it on every object in the namespace.",
        ),
        switch(
            "recreate",
            "",
            "Change a workload's immutable selector, by deleting the workload and creating it again around"
            " its running pods. The new selector comes from --migrate, or from the manifests of -f or -k.",
        ),
        Flag(
            "timeout",
            "",
            "DURATION",
            "With --migrate or --recreate, how long each wait may take (default 10m).",
        ),
        Flag(
            "copy",
            "",
            "OLD=NEW",
            "On each object, set the key NEW to the value of OLD. 'a.io/*=b.io/*' copies every key"
            " with a prefix.",
            repeats=True,
        ),
        Flag(
            "rename",
            "",
            "OLD=NEW",
            "Copy the key OLD to NEW, as --copy does, and remove OLD. In all three flags, each side"
            " may be KEY:VALUE.",
            repeats=True,
        ),
    ),
    "Review and history": (
        Flag("apply", "", "PLAN", "Make exactly the edits in a report that a dry run saved with -o report."),
        Flag("reason", "", "TEXT", "Record why you are making this change, in the report and the history."),
        Flag(
            "history",
            "",
            "ID|TYPE/NAME",
            "List the past runs on this cluster, those that changed one object, or one run in full.",
            bare=BARE,
        ),
        Flag(
            "undo",
            "",
            "ID|REPORT",
            "Put back the labels that a run changed. With no value, undo the last run on this cluster.",
            bare=BARE,
        ),
        switch("no-history", "", "Keep no record of this run in the history."),
    ),
    "Manifests": (
        switch(
            "check", "", "Report faulty labels, selectors and names. With -f or -k, no cluster is needed."
        ),
        switch(
            "diff",
            "",
            "Say what applying the manifests from -f or -k would do to labels and selectors, and what"
            " that would break. Nothing is written.",
        ),
        Flag(
            "base",
            "",
            "PATH|REVISION",
            "With --diff, compare with these manifests, or with this Git revision, instead of the cluster."
            " origin/main... is where this branch left main.",
        ),
        Flag(
            "render",
            "",
            "COMMAND",
            "With --diff, take the manifests from what this shell command prints, instead of -f. With a"
            " revision as --base, it runs there too.",
            repeats=True,
        ),
        Flag(
            "require",
            "",
            "KEY[=A,B]",
            "With --check or --diff, fail if an object lacks this label, or has a value that is not"
            " listed. Add"
            " TYPE[,TYPE] to ask this only of those types.",
            repeats=True,
        ),
        Flag(
            "forbid",
            "",
            "KEY[=A,B]",
            "With --check or --diff, fail if an object has this label or, with --for selectors, if a selector"
            " reads it.",
            repeats=True,
        ),
        switch(
            "files", "", "With --check, take all other arguments as file names, as pre-commit passes them."
        ),
        switch(
            "in-place",
            "",
            "Edit the labels in the files that -f names, and leave the rest of each file as it is. Add"
            " TYPE[,TYPE] to edit only objects of those types.",
        ),
        switch("local", "", "Edit the objects from -f or -k in memory only. No cluster or file is changed."),
    ),
    "Safeguards": (
        Flag(
            "fail-on",
            "",
            "CODE[,CODE]",
            "Write nothing, or fail a --check or a --diff, if there is a finding with one of these codes.",
            repeats=True,
        ),
        Flag(
            "allow",
            "",
            "CODE[:TYPE/NAME]",
            "Let findings with these codes pass without a question, and without failing a --check or a"
            " --diff. With an object, allow the code for that object alone. Takes a list, with commas.",
            repeats=True,
        ),
        switch("warnings-as-errors", "", "Stop before writing if there is a warning."),
        Flag("resource-version", "", "VERSION", "Write only if the one object is still at this version."),
        switch("no-impact", "", "Do not work out which selectors start or stop matching the objects."),
        switch(
            "no-preflight",
            "",
            "Do not send a server-side dry run first. A refusal may then leave a run partly done.",
        ),
    ),
    "Output": (
        Flag(
            "output",
            "o",
            "FORMAT",
            "Print a JSON report (report), a patch (diff), findings for a pull request (github,"
            " sarif), or the objects (json, yaml, name, jsonpath=, go-template=).",
        ),
        Flag("template", "", "TEMPLATE", "Use this template, or template file, for a template format of -o."),
        switch("allow-missing-template-keys", "", "Let a template name a missing field (default true)."),
        switch(
            "show-managed-fields", "", "Keep managedFields in the objects that -o json and -o yaml print."
        ),
        switch("no-headers", "", "Leave out the table's header row."),
        switch("quiet", "q", "Show only the labels that did not end up as you asked."),
        Flag(
            "v", "v", "LEVEL", "From level 1, name each file that is skipped. From level 6, log each request."
        ),
    ),
    "Connection": (
        Flag("kubeconfig", "", "FILE", "Use this kubeconfig instead of $KUBECONFIG or ~/.kube/config."),
        Flag("context", "", "NAME", "The kubeconfig context to use."),
        Flag("cluster", "", "NAME", "The kubeconfig cluster to use."),
        Flag("user", "", "NAME", "The kubeconfig user to use."),
        Flag("server", "s", "URL", "The API server's address."),
        Flag("token", "", "TOKEN", "The bearer token to log in with."),
        Flag("as", "", "USER", "The user to impersonate."),
        Flag("as-group", "", "GROUP", "A group to impersonate. May be repeated.", repeats=True),
        Flag("as-uid", "", "UID", "The uid to impersonate."),
        Flag("certificate-authority", "", "FILE", "The CA that signed the server's certificate."),
        Flag("client-certificate", "", "FILE", "The client certificate to log in with."),
        Flag("client-key", "", "FILE", "The private key of the client certificate."),
        Flag("tls-server-name", "", "NAME", "The name to expect in the server's certificate."),
        switch("insecure-skip-tls-verify", "", "Do not check the server's certificate."),
        Flag(
            "request-timeout", "", "DURATION", "How long to wait for each request, as in 30s (default 15s)."
        ),
    ),
    "Other": (
        Flag(
            "field-manager",
            "",
            "NAME",
            "The name that managedFields records for these labels (default kubectl-safelabel).",
        ),
        Flag("concurrency", "", "N", "How many requests to send at once (default 32)."),
        switch("install-completion", "", "Set up tab completion for kubectl and oc."),
        switch("help", "h", "Print this help. -h prints one screen, about the main job."),
        switch("version", "", "Print the version."),
    ),
}

FLAGS = {flag.name: flag for group in GROUPS.values() for flag in group}
SHORT_FLAGS = {flag.short: flag for flag in FLAGS.values() if flag.short}
