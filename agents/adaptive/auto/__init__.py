"""`auto`, the default learner."""

from .agent import Auto as Auto
from .migrations import Fields

AutoState = Settings = Fields  # released pickles look for these names here
