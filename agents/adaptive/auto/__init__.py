"""The default learner: fast on ordinary data, with regret of order T^(3/4) on all bounded convex losses."""

from .agent import Auto as Auto
from .migrations import Fields

AutoState = Settings = Fields  # released pickles look for these names here
