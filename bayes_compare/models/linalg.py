"""Factorising MᵀM without losing the digits that forming it would."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..arrays import Array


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


def positive_part(matrix: Array) -> Array:
    """The symmetric matrix with its negative eigenvalues set to zero."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 0)) @ vectors.T
