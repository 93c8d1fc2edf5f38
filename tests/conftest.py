import gc
import os
from importlib.util import find_spec

import pytest

from bco_gym.running import pool

pool.IDLE_SECONDS = 120  # so that the tests share the workers of built-in agents
# xdist's processes inherit these. With threads of their own on every core, small matrices take ten times as long.
os.environ |= dict.fromkeys(pool.THREAD_LIMITS, "1")


def pytest_collection_finish():
    """The libraries are imported by now, and every full collection would otherwise walk them again."""
    gc.freeze()


def pytest_runtest_logfinish():
    """So too with what a test leaves, which is millions of objects if it has compiled."""
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item):
    if "BCO-Stocks-v0" in item.nodeid and find_spec("skfolio") is None:
        pytest.skip("its prices are a file of skfolio's")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """A worker serves only the variables that it began with, and this one is new for each test."""
    del os.environ["PYTEST_CURRENT_TEST"]
