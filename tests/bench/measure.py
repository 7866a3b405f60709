"""Runs the commands in argv[1] (JSON) in turn, round after round; prints each one's median time and peak memory."""

import json
import os
import statistics
import subprocess
import sys
import time

WARM_UP = 2
commands, rounds = json.loads(sys.argv[1]), int(sys.argv[2])


def run(command):
    started = time.perf_counter()
    child = subprocess.Popen(command["argv"], cwd=command["cwd"], env=command["env"], stdin=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{command['argv']} in {command['cwd']} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


samples = [[run(command) for command in commands] for _ in range(WARM_UP + rounds)][WARM_UP:]
columns = [list(zip(*column)) for column in zip(*samples)]
print(json.dumps([{"seconds": statistics.median(times), "megabytes": max(sizes)} for times, sizes in columns]))
