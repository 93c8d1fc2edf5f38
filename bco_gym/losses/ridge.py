"""The families that depend on x only through an inner product s = a_t·x."""

import numpy as np
from scipy.special import expit

from ..domains import Domain
from ..inputs import Array, InputError
from . import compiled
from .base import Constants, Family
from .families import Parameter
from .schedules.base import Rows, number_parameter, vector_parameter
from .schedules.spread import Spread


class _Regression(Family):
    def __init__(self, features: Parameter, targets: Parameter, offsets: Parameter | None = None) -> None:
        super().__init__(vector_parameter("features", features), number_parameter("targets", targets), offsets=offsets)

    @staticmethod
    def _residuals(domain: Domain, features: Spread, targets: Spread) -> tuple[Array, Array]:
        """Bounds on |a·x − b|."""
        low, high = features.span(domain)
        low, high = low - targets.high[0], high - targets.low[0]
        return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


class Squared(_Regression):
    """f_t(x) = ½(a_t·x − b_t)²"""

    kind, degree = compiled.SQUARED, 2

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        (least, most), length = self._residuals(domain, *parameters), parameters[0].norm(domain)
        return Constants(least**2 / 2, most**2 / 2, length * most, length**2, curvature_weight=1.0)


class Absolute(_Regression):
    """f_t(x) = |a_t·x − b_t|"""

    kind = compiled.ABSOLUTE

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        return Constants(*self._residuals(domain, *parameters), parameters[0].norm(domain), np.inf)


class _Classification(Family):
    def __init__(self, features: Parameter, labels: Parameter, offsets: Parameter | None = None) -> None:
        signs = number_parameter("labels", labels)
        if isinstance(signs, Rows) and (wrong := np.flatnonzero(np.abs(signs.columns) != 1)).size:
            raise InputError(
                f"labels[{wrong[0]}] is {signs.columns[0, wrong[0]]:g}, but labels must be −1 or 1. "
                "For labels of 0 and 1, pass 2 * labels - 1."
            )
        super().__init__(vector_parameter("features", features), signs, offsets=offsets)

    @staticmethod
    def _margins(domain: Domain, features: Spread, labels: Spread) -> tuple[Array, Array, Array]:
        """Bounds on y·(a·x), and on the norm of y·a."""
        ends = np.array([label[0] * s for label in (labels.low, labels.high) for s in features.span(domain)])
        return (
            ends.min(axis=0),
            ends.max(axis=0),
            features.norm(domain) * (np.abs(labels.middle) + labels.half)[0],
        )


class Logistic(_Classification):
    """f_t(x) = ln(1 + exp(−y_t·a_t·x)), for labels y_t = ±1."""

    kind = compiled.LOGISTIC

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        low, high, length = self._margins(domain, *parameters)
        flattest, steepest = (expit(m) * expit(-m) for m in (np.maximum(-low, high), np.clip(0, low, high)))
        return Constants(
            np.logaddexp(0, -high),
            np.logaddexp(0, -low),
            length * expit(-low),
            length**2 * steepest,
            curvature_weight=flattest * parameters[1].middle[0] ** 2,
        )


class Hinge(_Classification):
    """f_t(x) = max(0, 1 − y_t·a_t·x), for labels y_t = ±1."""

    kind = compiled.HINGE

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        low, high, length = self._margins(domain, *parameters)
        return Constants(np.maximum(1 - high, 0), np.maximum(1 - low, 0), length, np.inf)


class LogWealth(Family):
    """f_t(x) = −ln(r_t·x), for price relatives r_t. A portfolio's final wealth is exp(−its total loss)."""

    kind = compiled.LOG_WEALTH

    def __init__(self, relatives: Parameter, offsets: Parameter | None = None) -> None:
        super().__init__(vector_parameter("relatives", relatives), offsets=offsets)

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        (low, high), length = parameters[0].span(domain), parameters[0].norm(domain)
        for row in np.flatnonzero(low <= 0):  # a polytope bounds many columns loosely, but one exactly
            low[row] = parameters[0].column(int(row)).span(domain)[0][0]
            if low[row] <= 0:
                where = f" for row {row}" if low.size > 1 else ""
                raise InputError(
                    f"LogWealth needs r·x > 0 over the whole domain, but it may reach {low[row]:g}{where}. "
                    "Use positive price relatives, and a domain of portfolios such as Simplex."
                )
        slope = length / low
        return Constants(-np.log(high), -np.log(low), slope, slope**2, curvature_weight=high**-2.0)
