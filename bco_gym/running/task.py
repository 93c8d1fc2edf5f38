"""One run of an evaluation, and its record, whatever comes of it."""

import json
import math
import os
import platform
import sys
import traceback
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_name

from ..agent import Unsupported
from ..inputs import InputError
from ..lookup.loading import preserving_environment
from ..lookup.sources import digest
from ..storing.records import RunKey, RunRecord, pack_curve
from .packing import Payload
from .pickling import NotCopied
from .play import play

NOT_COPIED = "not copied"  # the status of a run whose objects did not arrive as they were. It is never stored.


class Task(NamedTuple):
    """A run as it is sent to a worker.

    Attributes:
        group: Only tasks with the same may share a process. It is empty if no code of the user's is involved.
        session: The harness that sent it.
    """

    key: RunKey
    timeout: float | None = None
    group: tuple[str, ...] = ()
    payloads: tuple[Payload, ...] = ()
    import_path: tuple[str, ...] = ()
    session: str = ""

    def attempt(self, env: Any, agent: Any, figures: dict[str, Any], **_: object) -> RunRecord:
        """Play it in this process."""
        process, status = os.getpid(), 0
        try:
            with preserving_environment():
                run = play(env, agent, seed=self.key.seed, figures=figures)
                defined = {
                    name: value for name, value in run.figures.items() if name in figures or not math.isnan(value)
                }
            curves = {name: pack_curve(curve) for name, curve in run.curves.items()}
            record = RunRecord(*self.key, "ok", "", defined, curves, run.compiled, run.informed, run.pretrained)
        except Unsupported as error:
            record = self.ended("unsupported", str(error))
        except (KeyboardInterrupt, NotCopied):
            raise
        except BaseException as error:  # an agent may call sys.exit
            reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            record = self.ended("failed", reason, "".join(traceback.format_exception(error)))
            status = int(not isinstance(error, SystemExit) or bool(error.code))
        if os.getpid() != process:  # the agent forked, and its copy has played on
            os._exit(status)
        return record._replace(provenance=_provenance(len(sys.modules)))

    def ended(self, status: str, reason: str = "", traceback: str = "") -> RunRecord:
        # A message may quote an undecodable file name, which SQLite would refuse.
        reason, traceback = (text.encode(errors="backslashreplace").decode() for text in (reason, traceback))
        return RunRecord(*self.key, status, reason, traceback=traceback)

    def timed_out(self) -> RunRecord:
        return self.ended("timeout", f"still running after {self.timeout:g} s")


@cache
def _provenance(modules_loaded: int) -> str:
    """The machine and the libraries. The argument renews the cache when an agent imports more."""
    # How NumPy rounds here follows the routines that it and its BLAS chose for the processor.
    matrix = np.random.default_rng(0).normal(size=(37, 37))
    rounded = matrix @ matrix, matrix @ matrix[0], np.linalg.eigh(matrix + matrix.T)[0], np.exp(matrix)
    machine = {"platform": platform.platform(), "processor": get_host_cpu_name(), "cores": os.cpu_count()}
    machine["arithmetic"] = digest(b"".join(result.tobytes() for result in rounded))[:8]
    versions = {"python": platform.python_version(), "bco-gym": version("bco-gym")}
    for name in sorted(sys.modules.keys() - sys.stdlib_module_names):
        attributes = getattr(sys.modules[name], "__dict__", {})
        if "." not in name and not name.startswith("_") and isinstance(attributes.get("__version__"), str):
            versions[name] = attributes["__version__"]
    return json.dumps({"machine": machine, "versions": versions})
