"""Every flag, once. The parser and the help are both made from this table."""

from typing import NamedTuple

BARE = "\0"  # No argument can hold it, so --undo=$UNSET is not mistaken for a bare --undo.


class Flag(NamedTuple):
    name: str
    short: str
    value: str  # What to call its value in the help. A switch has none.
    help: str
    repeats: bool = False
    bare: str | None = None  # Its value when it stands alone. Otherwise it takes the next word.


def switch(name: str, short: str, help_: str) -> Flag:
    return Flag(name, short, "", help_, bare="true")


GROUPS = {
    "Labeling": (
        switch("overwrite", "", "Allow a label's value to be replaced."),
        Flag(
            "dry-run",
            "",
            "none|client|server",
            "Show what would happen. Alone, it means client.",
            bare="client",
        ),
        switch("yes", "y", "Go ahead with a disruptive change, without asking."),
        switch("partial", "", "Drop the refused labels and objects, and write the rest."),
        switch("list", "", "Print the labels, sorted, and change nothing."),
        Flag(
            "for",
            "",
            "self,pods,nodes,selectors",
            "Its own labels, those that it hands on, or its selectors.",
        ),
        switch(
            "existing", "", "With --for nodes on a MachineSet: also its present Machines and their Nodes."
        ),
        Flag("batch", "", "FILE", "Make the edits in a file, or - for stdin: TARGETS EDITS on each line."),
    ),
    "Targets": (
        switch("all", "", "Select every object of these types in the namespace."),
        switch("all-namespaces", "A", "Look in all namespaces."),
        Flag("selector", "l", "SELECTOR", "Select by label, as in -l 'app=web,tier in (a,b)'."),
        Flag("field-selector", "", "SELECTOR", "Select by field, as in spec.nodeName=x."),
        Flag("filename", "f", "FILE", "Select the objects in a file, a folder, a URL, or - for stdin.", True),
        switch("recursive", "R", "Read the subfolders of -f too."),
        Flag("exclude", "", "GLOB", "Pass over these files or folders of -f.", True),
        Flag("kustomize", "k", "DIR", "Select the objects that this kustomization builds."),
        Flag("namespace", "n", "NAME", "The namespace, instead of the context's."),
        switch(
            "ignore-not-found", "", "A missing object, or a selector that matches nothing, is no failure."
        ),
    ),
    "Renaming a key": (
        Flag(
            "uses", "", "KEY[=VALUE]", "List what reads a key, or 'PREFIX/*': in the cluster, or in -f or -k."
        ),
        Flag(
            "copy",
            "",
            "OLD=NEW",
            "Give NEW each object's own value of OLD. 'a.io/*=b.io/*' takes a prefix.",
            True,
        ),
        Flag("rename", "", "OLD=NEW", "The same, and remove OLD.", True),
    ),
    "Review and history": (
        Flag("apply", "", "PLAN", "Do exactly what a dry run's -o report says."),
        Flag("reason", "", "TEXT", "Why. It is kept in the report and the history."),
        Flag("history", "", "ID|TYPE/NAME", "List this cluster's runs, or show one.", bare=BARE),
        Flag(
            "undo",
            "",
            "ID|REPORT",
            "Put back what a run changed. Alone, the last on this cluster.",
            bare=BARE,
        ),
        switch("no-history", "", "Keep no record of this run."),
    ),
    "Manifests": (
        switch("check", "", "Report faulty labels, selectors and names. With -f or -k it needs no cluster."),
        Flag("require", "", "KEY[=VALUE]", "With --check: every object must have this label.", True),
        Flag("forbid", "", "KEY[=VALUE]", "With --check: no object may have this label.", True),
        switch("files", "", "With --check: the other words are files, as a pre-commit hook gives them."),
        switch("in-place", "", "Edit the files of -f, and change no other byte in them."),
        switch("local", "", "Edit the objects from -f or -k in memory, with no cluster."),
    ),
    "Safeguards": (
        Flag(
            "fail-on", "", "CODE[,CODE]", "Stop before writing, or fail a --check, on these findings.", True
        ),
        Flag("allow", "", "CODE[,CODE]", "These findings need no confirming, and fail no --check.", True),
        switch("warnings-as-errors", "", "Stop before writing if there is a warning."),
        Flag("resource-version", "", "VERSION", "Write only if the one object is still at this version."),
        switch("no-impact", "", "Skip the look at what selects these objects."),
        switch("no-preflight", "", "Skip the rehearsal, and with it the server's warnings before the write."),
    ),
    "Output": (
        Flag(
            "output", "o", "FORMAT", "report, diff, or the objects: json, yaml, name, jsonpath=, go-template="
        ),
        Flag("template", "", "TEMPLATE", "The template, or its file, for a template format."),
        switch("allow-missing-template-keys", "", "Let a template name a missing field (default true)."),
        switch("show-managed-fields", "", "Keep managedFields in json and yaml."),
        switch("no-headers", "", "Leave out the table's header row."),
        switch("quiet", "q", "Show only the rows that are not as asked."),
        Flag("v", "v", "LEVEL", "From 1 up, name the files that are passed over. From 6, log each request."),
    ),
    "Connection": (
        Flag("kubeconfig", "", "FILE", "The kubeconfig, instead of $KUBECONFIG or ~/.kube/config."),
        Flag("context", "", "NAME", "The kubeconfig context to use."),
        Flag("cluster", "", "NAME", "The kubeconfig cluster to use."),
        Flag("user", "", "NAME", "The kubeconfig user to use."),
        Flag("server", "s", "URL", "The API server's address."),
        Flag("token", "", "TOKEN", "A bearer token."),
        Flag("as", "", "USER", "The user to impersonate."),
        Flag("as-group", "", "GROUP", "A group to impersonate. May be repeated.", True),
        Flag("as-uid", "", "UID", "The uid to impersonate."),
        Flag("certificate-authority", "", "FILE", "The CA that signed the server's certificate."),
        Flag("client-certificate", "", "FILE", "A client certificate."),
        Flag("client-key", "", "FILE", "Its key."),
        Flag("tls-server-name", "", "NAME", "The name to expect in the server's certificate."),
        switch("insecure-skip-tls-verify", "", "Do not check the server's certificate."),
        Flag(
            "request-timeout", "", "DURATION", "How long to wait for each request, as in 30s (default 15s)."
        ),
    ),
    "Other": (
        Flag(
            "field-manager", "", "NAME", "Who to record as the labels' manager (default kubectl-safelabel)."
        ),
        Flag("concurrency", "", "N", "Requests in flight (default 16)."),
        switch("install-completion", "", "Set up tab completion for kubectl and oc."),
        switch("help", "h", "Print this help."),
        switch("version", "", "Print the version."),
    ),
}

FLAGS = {flag.name: flag for group in GROUPS.values() for flag in group}
SHORT_FLAGS = {flag.short: flag for flag in FLAGS.values() if flag.short}
