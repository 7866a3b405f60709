"""Runs an ops charm's hooks for a TestModel: `bridge.py CHARM.py`.

Each line of stdin is a hook's environment. Each line of stdout is a hook tool's call, which stdin answers, or the
hook's end. The libraries are imported once, and each hook runs in a fork.
"""

import json
import os
import runpy
import subprocess
import sys
import traceback
from pathlib import Path

import ops


def send(message):
    print(json.dumps(message), flush=True)


def call_tool(args, input=None, check=False, **_):
    paths = [arg.split("#file=")[1] for arg in args if "#file=" in arg]
    send({"args": args, "stdin": input, "files": {path: Path(path).read_text() for path in paths}})
    answer = json.loads(sys.stdin.readline())
    result = subprocess.CompletedProcess(args, answer["exitCode"], answer["stdout"], answer["stderr"])
    if check:
        result.check_returncode()
    return result


def run_hook(environment):
    os.environ.update(environment)
    os.chdir(environment["JUJU_CHARM_DIR"])
    subprocess.run = call_tool
    try:
        ops.main(charm)
    except BaseException:  # noqa: BLE001 - The test must hear of every failure, or it would wait for ever.
        return {"failure": traceback.format_exc()}
    return {}


charm = runpy.run_path(sys.argv[1])["Charm"]
while line := sys.stdin.readline():
    if os.fork() == 0:
        send(run_hook(json.loads(line)))
        os._exit(0)
    if os.wait()[1] != 0:
        sys.exit("a hook's process died")
