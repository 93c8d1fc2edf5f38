"""A learner's state as named lists and numbers, which JSON can hold, and back."""

from typing import Any

import numpy as np

from bco_gym.inputs import InputError

DERIVED = ("ground", "geometry")  # fields that the domain alone decides


def as_data(state: Any) -> Any:
    if isinstance(state, tuple):
        return {name: as_data(part) for name, part in state._asdict().items() if name not in DERIVED}  # type: ignore[attr-defined]
    values = np.asarray(state)
    # JSON has no infinity, and some of its readers round large integers.
    return (values.astype(str) if values.dtype == np.uint64 or np.isinf(values).any() else values).tolist()


def from_data(template: Any, data: Any, name: str = "state") -> Any:
    """A state like the template, with the data's values. Kernels check no bounds, so every shape must agree."""
    if isinstance(template, tuple):
        parts = template._asdict()  # type: ignore[attr-defined]
        saved = {key: from_data(part, data[key], key) for key, part in parts.items() if key not in DERIVED}
        return type(template)(**(parts | saved))
    values = np.array(data, dtype=np.asarray(template).dtype)
    if values.size == 0 == np.size(template):  # an empty list has lost its shape
        return template
    if values.shape != np.shape(template) or np.isnan(values).any():
        raise InputError(f"its {name!r} is not {np.shape(template) or 'one'} numbers")
    return values if isinstance(template, np.ndarray) else values.item()
