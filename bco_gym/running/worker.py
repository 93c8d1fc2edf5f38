"""The program that a worker process runs: pickled tasks in, pickled messages out.

It first sends its process id. For each task it sends True when the clock starts, False when that stops, and lastly
the run's record.
"""

import os
import pickle
import sys
from contextlib import chdir, nullcontext, suppress
from typing import BinaryIO

from ..compiler.dispatcher import load_compiler
from .clock import timed
from .packing import Unpacker
from .pickling import NotCopied
from .task import NOT_COPIED


def serve() -> None:
    requests, replies = _take_over_pipes()

    def send(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    unpacker = Unpacker()
    load_compiler()  # slow the first time, and no part of any run
    with suppress(EOFError, BrokenPipeError):  # the caller has gone
        send(os.getpid())
        while True:
            folder, task = pickle.load(requests)
            with chdir(folder), timed(send) if task.timeout else nullcontext():
                try:
                    with unpacker.unpacked(task.payloads, task.key.seed) as arguments:
                        record = task.attempt(**arguments)
                except NotCopied as reason:
                    record = task.ended(NOT_COPIED, str(reason))
            send(record)


def _take_over_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes to the caller out of an agent's way: it reads nothing, and prints to standard error."""
    pipes, nothing = (os.dup(0), os.dup(1)), os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if sys.platform != "win32":  # or an agent's child would hide the worker's death, by holding them open
        os.register_at_fork(after_in_child=lambda: [os.dup2(nothing, pipe) for pipe in pipes])
    return os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb")
