from fractions import Fraction

import numpy as np
import pytest

import bayes_compare as bc
from helpers import gaussian_design, wave


def rational_least_squares(x, y, degree):
    """Gaussian elimination on the normal equations, with no rounding at all."""
    rows = [
        [Fraction(a) ** n for n in range(degree + 1)] + [Fraction(b)]
        for a, b in zip(x, y, strict=True)
    ]
    system = (np.array(rows).T @ np.array(rows))[:-1]
    for pivot in range(degree + 1):
        system[pivot] /= system[pivot, pivot]
        for other in set(range(degree + 1)) - {pivot}:
            system[other] -= system[other, pivot] * system[pivot]
    return system[:, -1].astype(float)


def test_an_ill_conditioned_polynomial_is_right_to_eight_digits():
    rng = np.random.default_rng(0)
    x = rng.uniform(-9, -3, 80)
    y = np.tanh(x + 6) + 0.01 * rng.standard_normal(80)
    found = bc.fit(x, y, "ml", "poly:10", "constant").coefficients()
    np.testing.assert_allclose(found.estimate, rational_least_squares(x, y, 10), rtol=1e-8)


def test_coefficients_of_several_inputs_are_in_the_users_units():
    rng = np.random.default_rng(0)
    a, b = rng.normal(50, 10, 40), rng.normal(-0.2, 0.1, 40)
    y = 3 + a * b + rng.standard_normal(40)
    design = np.column_stack([a**0, a, b, a * a, a * b, b * b])
    estimate, squares = np.linalg.lstsq(design, y)[:2]
    found = bc.fit(np.column_stack([a, b]), y, "ml", "poly:2", "constant").coefficients()
    assert list(found.index) == ["intercept", "x1", "x2", "x1^2", "x1 * x2", "x2^2"]
    np.testing.assert_allclose(found.estimate, estimate, rtol=1e-8)
    # The bias stays: the divisor is N, not N − k.
    np.testing.assert_allclose(
        found.sd**2, np.diag(np.linalg.inv(design.T @ design)) * squares / 40
    )


def test_penalised_fit_is_stationary_in_weights_and_noise():
    x, y = wave(20)
    prior = bc.Prior(weight_precision=2, shared_intercept=True)
    found = bc.fit(x, y, "ml:penalty=on", "rbf:6", "constant", prior=prior, scale=False).predict(x)
    design, variance = gaussian_design(x, 6), found.noise_sd.values[0] ** 2
    weights = np.linalg.solve(design.T @ design + 2 * variance * np.eye(7), design.T @ y)
    np.testing.assert_allclose(found["mean"], design @ weights)
    assert variance == pytest.approx(np.mean((design @ weights - y) ** 2))


def test_interpolation_is_not_trusted():
    assert not bc.fit(*wave(8), "ml", "rbf:25", "constant").trusted
