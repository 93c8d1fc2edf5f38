import gc
from importlib.util import find_spec

import pytest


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
