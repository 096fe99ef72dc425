"""Factorising MᵀM without losing the digits that forming it would."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from ..arrays import Array, spaced


def triangle(pieces: Callable[[], Iterable[Array]], safe_condition: float) -> Array:
    """The square upper triangle R with RᵀR = MᵀM, for a matrix M given in blocks of rows.

    Forming MᵀM is fast but squares the condition number, so past `safe_condition` this uses QR.
    """
    gram: Any = sum(piece.T @ piece for piece in pieces())
    factor, failed = lapack.dpotrf(gram)
    if not failed and lapack.dtrcon(factor / np.sqrt(np.diag(gram)))[0] * safe_condition > 1:
        return factor
    factor = np.zeros_like(gram)
    for piece in pieces():
        factor = np.linalg.qr(np.vstack([piece, factor]), mode="r")
    return factor


def covariance_factor(design: Array, precisions: Array) -> Array:
    """An upper triangle L with LLᵀ = (designᵀ design + diag(precisions))⁻¹."""
    return lapack.dtrtri(triangle(lambda: [design, np.diag(np.sqrt(precisions))], 1e7))[0]


def inverse_factor(matrix: Array) -> Array:
    """An upper triangle L with LLᵀ = matrix⁻¹, for a positive definite matrix."""
    return lapack.dtrtri(np.linalg.cholesky(matrix).T)[0]


def low_rank_factor(covariance: Callable[[Array, Array], Array], x: Array) -> Array:
    """F with FFᵀ = covariance(x, x). Past 1,000 rows, it is exact only at that many (Nyström)."""
    anchors = x if len(x) <= 1000 else x[spaced(len(x), 1000)]
    across = covariance(x, anchors)
    factor, order, rank, _ = lapack.dpstrf(across[spaced(len(x), 1000)], tol=1e-10 * across.max())
    return solve_triangular(factor[:rank, :rank], across[:, order[:rank] - 1].T, "T").T


def positive_part(matrix: Array) -> Array:
    """The symmetric matrix with its negative eigenvalues set to zero."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 0)) @ vectors.T


def column_space(design: Array) -> Array:
    """Orthonormal columns that span those of the design. It never forms designᵀ design, so it keeps every
    direction that a fit can, however ill-conditioned."""
    lengths = np.linalg.norm(design, axis=0)
    basis, triangle, _ = qr(
        design / np.where(lengths > 0, lengths, 1.0),
        mode="economic",
        pivoting=True,
        check_finite=False,
    )
    return basis[:, np.abs(triangle.diagonal()) > 1e-13]
