"""Linear losses, and those that depend on the distance to a centre."""

import numpy as np
from numpy.typing import ArrayLike

from ..domains import Domain
from ..inputs import Array, InputError, finite_array, semidefinite
from . import compiled
from .base import Constants, Family
from .schedules.base import Rows, Schedule, number_parameter, vector_parameter
from .schedules.spread import Spread

Parameter = Schedule | ArrayLike


class Linear(Family):
    """f_t(x) = v_t·x"""

    kind, degree = compiled.LINEAR, 1

    def __init__(self, vectors: Parameter, offsets: Parameter | None = None) -> None:
        super().__init__(vector_parameter("vectors", vectors), offsets=offsets)

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        return Constants(*parameters[0].span(domain), parameters[0].norm(domain))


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

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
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
        return Constants(
            least * near**2 / 2, most * stretch * far**2 / 2, slope, most * steepest, least * flattest, least
        )


class _Axis(Family):
    """½(a_t·(x − m_t))², as a part of a `Quadratic`, whose bounds allow for it."""

    kind, degree = compiled.SQUARED, 2

    def __init__(self, features: Schedule, centers: Schedule) -> None:
        super().__init__(features, features.dot(centers))

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        return Constants(0.0, 0.0, 0.0, curvature_weight=1.0)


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

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        return Constants(*parameters[0].distances(domain), 1.0, np.inf)
