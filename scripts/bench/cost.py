"""Runs the calls on standard input, one a line, and prints what they cost.

A call is the arguments of kubectl, or a whole command if it starts with "helm" or "env".

This is a process of its own, since a child's peak memory counts from that of its parent.
"""

import json
import re
import resource
import shlex
import subprocess
import sys
import time

if __name__ == "__main__":
    calls, requests, started = sys.stdin.read().splitlines(), 0, time.perf_counter()
    for call in calls:
        command = call if call.startswith(("helm ", "env ")) else f"kubectl {call}"
        done = subprocess.run(shlex.split(command), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if done.returncode > call.startswith("diff "):  # kubectl diff exits with 1 if anything differs.
            sys.exit(f"This failed: {command}\n{done.stderr.decode()[-2000:]}")
        requests += len(re.findall(rb"(?m)^.*\b(?:GET|PATCH)\b", done.stderr))  # As -v 6 logs them.
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "time": time.perf_counter() - started,
        "processor time": usage.ru_utime + usage.ru_stime,
        "peak memory": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        "requests": requests,
    }
    print(json.dumps(cost))
