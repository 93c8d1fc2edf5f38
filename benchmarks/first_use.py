"""What a new user waits for, with nothing compiled: python benchmarks/first_use.py [PYTHON ...]

Each PYTHON is an interpreter with some version of bco-gym, and they take turns. Needs Linux.
"""

import contextlib
import ctypes
import os
import subprocess
import sys
import tempfile
import time

REPEATS = 2
ASK = "import bco_gym as b; agent = b.make_agent('auto', b.Problem(b.domains.Ball(5))); ticket, x = agent.ask()"
JOBS = {
    "first env.step": (
        "import bco_gym, gymnasium; env = gymnasium.make('BCO-Ball-v0'); env.reset(seed=0);"
        "env.step(env.action_space.sample())"
    ),
    "auto's first ask": ASK,
    "auto's first 200 trials": f"{ASK}\nfor _ in range(200): agent.tell(ticket, x @ x + x[0]); ticket, x = agent.ask()",
    "bco-gym run": "from bco_gym.cli import app; app(['run'])",
}
SET_CHILD_SUBREAPER = 36  # so that the time of a worker that outlives its parent is counted


def seconds(python, code):
    """On the clock, and of CPU time in all processes."""
    with tempfile.TemporaryDirectory() as folder:
        variables, before, started = os.environ | {"BCO_GYM_CACHE": f"{folder}/cache"}, os.times(), time.perf_counter()
        subprocess.run([python, "-c", code], cwd=folder, env=variables, check=True, capture_output=True)
        elapsed = time.perf_counter() - started
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
    after = os.times()
    return elapsed, after.children_user + after.children_system - before.children_user - before.children_system


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    pythons = sys.argv[1:] or [sys.executable]
    print(f"| Seconds (CPU seconds) | {' | '.join(pythons)} |\n|---|{'--:|' * len(pythons)}")
    for job, code in JOBS.items():
        rounds = [[seconds(python, code) for python in pythons] for _ in range(REPEATS)]
        cells = ["{:.1f} ({:.1f})".format(*map(min, zip(*times))) for times in zip(*rounds)]
        print(f"| {job} | {' | '.join(cells)} |", flush=True)
