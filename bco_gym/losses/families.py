"""The families of convex losses, each with bounds on its values and derivatives."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from ..domains import Domain
from ..inputs import Array, InputError, finite_array, semidefinite
from . import compiled
from .base import Bounds, Family
from .schedules.base import Rows, Schedule, number_parameter, vector_parameter
from .schedules.spread import Spread

Parameter = Schedule | ArrayLike


class Linear(Family):
    """f_t(x) = v_t·x"""

    kind, degree = compiled.LINEAR, 1

    def __init__(self, vectors: Parameter, offsets: Parameter | None = None) -> None:
        super().__init__(vector_parameter("vectors", vectors), offsets=offsets)

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
        return Bounds(*parameters[0].span(domain), parameters[0].norm(domain))


class Quadratic(Family):
    """f_t(x) = ½(x − m_t)ᵀQ_t(x − m_t), where `curvature` is a number or a matrix, or one of either a round."""

    degree = 2

    def __init__(self, centers: Parameter, curvature: Parameter = 1.0, offsets: Parameter | None = None) -> None:
        middle = vector_parameter("centers", centers)
        self.kind, self.matrix = compiled.QUADRATIC, None
        given = np.zeros(()) if isinstance(curvature, Schedule) else finite_array("curvature", curvature, 0, 1, 2, 3)
        if given.ndim == 3:
            # Q_t is its least eigenvalue times the identity, plus a square along each of its other axes.
            # The greatest eigenvalue is a further parameter, which only `constants` reads.
            spectra, axes = _spectra(given, middle.dim)
            super().__init__(middle, *(Rows("curvature", spectra[:, [end]]) for end in (0, -1)), offsets=offsets)
            factors = axes * np.sqrt(spectra - spectra[:, :1])[:, None]
            self.terms += tuple((1.0, _Axis(Rows("curvature", factors[..., k]), middle)) for k in range(1, middle.dim))
            return
        if given.ndim == 2:
            self.kind, self.matrix = compiled.MATRIX_QUADRATIC, semidefinite("curvature", given, middle.dim)
            curvature = 1.0
        super().__init__(middle, number_parameter("curvature", curvature), offsets=offsets)

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
        centers, least, most = parameters[0], parameters[1].low[0], parameters[-1].high[0]
        if (least < -1e-12 * most).any():
            raise InputError(f"curvature can be {least.min():g}, and a negative one is not convex.")
        least, (near, far) = np.maximum(least, 0), centers.distances(domain)
        flattest = steepest = stretch = 1.0
        if self.matrix is not None:
            along, whole = (np.linalg.eigvalsh(m) for m in (domain.basis @ self.matrix @ domain.basis.T, self.matrix))
            flattest, steepest, stretch = max(along[0], 0.0), along[-1], whole[-1]
            near = near * max(whole[0], 0.0) ** 0.5
        slope = most * (steepest * stretch) ** 0.5 * far
        return Bounds(least * near**2 / 2, most * stretch * far**2 / 2, slope, most * steepest, least * flattest, least)


class _Axis(Family):
    """½(a_t·(x − m_t))², as a part of a `Quadratic`, whose bounds allow for it."""

    kind, degree = compiled.SQUARED, 2

    def __init__(self, features: Schedule, centers: Schedule) -> None:
        super().__init__(features, features.dot(centers))

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
        return Bounds(0.0, 0.0, 0.0, curvature_weight=1.0)


def _spectra(matrices: Array, dim: int) -> tuple[Array, Array]:
    """Each round's eigenvalues, in increasing order, and eigenvectors."""
    if matrices.shape[1:] != (dim, dim):
        raise InputError(f"curvature must have a {dim} × {dim} matrix for each round, but has shape {matrices.shape}.")
    spectra, axes = np.linalg.eigh(matrices)
    faults = np.maximum(np.abs(matrices - matrices.mT).max(axis=(1, 2)), -spectra[:, 0])
    for t in np.flatnonzero(faults > 1e-10 * np.abs(matrices).max(axis=(1, 2))):
        raise InputError(f"curvature[{t}] must be symmetric and positive semidefinite.")
    return np.maximum(spectra, 0), axes


class Distance(Family):
    """f_t(x) = ‖x − m_t‖"""

    kind = compiled.DISTANCE

    def __init__(self, centers: Parameter, offsets: Parameter | None = None) -> None:
        super().__init__(vector_parameter("centers", centers), offsets=offsets)

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
        return Bounds(*parameters[0].distances(domain), 1.0, np.inf)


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

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
        (least, most), length = self._residuals(domain, *parameters), parameters[0].norm(domain)
        return Bounds(least**2 / 2, most**2 / 2, length * most, length**2, curvature_weight=1.0)


class Absolute(_Regression):
    """f_t(x) = |a_t·x − b_t|"""

    kind = compiled.ABSOLUTE

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
        return Bounds(*self._residuals(domain, *parameters), parameters[0].norm(domain), np.inf)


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

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
        low, high, length = self._margins(domain, *parameters)
        flattest, steepest = (expit(m) * expit(-m) for m in (np.maximum(-low, high), np.clip(0, low, high)))
        return Bounds(
            np.logaddexp(0, -high),
            np.logaddexp(0, -low),
            length * expit(-low),
            length**2 * steepest,
            curvature_weight=flattest * parameters[1].middle[0] ** 2,
        )


class Hinge(_Classification):
    """f_t(x) = max(0, 1 − y_t·a_t·x), for labels y_t = ±1."""

    kind = compiled.HINGE

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
        low, high, length = self._margins(domain, *parameters)
        return Bounds(np.maximum(1 - high, 0), np.maximum(1 - low, 0), length, np.inf)


class LogWealth(Family):
    """f_t(x) = −ln(r_t·x), for price relatives r_t. A portfolio's final wealth is exp(−its total loss)."""

    kind = compiled.LOG_WEALTH

    def __init__(self, relatives: Parameter, offsets: Parameter | None = None) -> None:
        super().__init__(vector_parameter("relatives", relatives), offsets=offsets)

    def constants(self, domain: Domain, *parameters: Spread) -> Bounds:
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
        return Bounds(-np.log(high), -np.log(low), slope, slope**2, curvature_weight=high**-2.0)
