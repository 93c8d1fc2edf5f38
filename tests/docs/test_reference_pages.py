import re
import runpy
from importlib.metadata import distribution
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_measurements_page_shows_the_stored_tables():
    generated = runpy.run_path(str(DOCS / "generate_measurements.py"))["page"]()
    assert (DOCS / "measurements.md").read_text(encoding="utf-8") == generated, "Run docs/generate_measurements.py"


def test_the_agent_reference_has_every_built_in_agent():
    shown = re.findall(r"(?m)^### ([\w-]+)$", (DOCS / "learners.md").read_text(encoding="utf-8"))
    registered = distribution("bco-gym").entry_points.select(group="bco_gym.agents").names
    assert set(shown) == {name for name in registered if not name.endswith("-tuned")}
