import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from bayes_compare.comparison.agreement import distance
from bayes_compare.models.prediction import Prediction


def mixture(seed, components, apart=2.0):
    rng = np.random.default_rng(seed)
    means, function, noise = (
        rng.normal(0, apart, (components, 1)),
        *rng.gamma(1, 0.5, (2, components, 1)),
    )
    return Prediction(rng.dirichlet(np.ones(components)), means, function, noise)


def plain_cdf(prediction, t):
    sds = np.sqrt(prediction.function_variances + prediction.noise_variances)
    return (prediction.mass @ stats.norm.cdf(t, prediction.means, sds)).squeeze()


@given(
    st.integers(0, 1000),
    st.integers(1, 30),
    st.floats(1e-4, 1 - 1e-4),
    st.sampled_from([0.1, 2, 500]),
)
def test_quantiles_invert_the_cdf(seed, components, probability, apart):
    prediction = mixture(seed, components, apart)
    assert plain_cdf(prediction, prediction.quantile(probability)) == pytest.approx(
        probability, abs=1e-7
    )


def test_density_and_moments_match_quadrature():
    prediction, grid = mixture(0, 5), np.linspace(-15, 15, 6001)
    density = np.exp(prediction.log_density(grid))
    np.testing.assert_allclose(density, np.gradient(plain_cdf(prediction, grid), grid), atol=1e-4)
    mean = np.trapezoid(grid * density, grid)
    assert prediction.mean[0] == pytest.approx(mean)
    assert prediction.total_sd[0] ** 2 == pytest.approx(
        np.trapezoid((grid - mean) ** 2 * density, grid)
    )


@pytest.mark.parametrize(("components", "tolerance"), [(1, 1e-6), (20, 1e-6), (500, 0.02)])
def test_crps_is_the_integral_of_the_squared_cdf_error(components, tolerance):
    prediction = mixture(1, components)
    below = integrate.quad(lambda t: plain_cdf(prediction, t) ** 2, -30, 1.5)[0]
    above = integrate.quad(lambda t: (1 - plain_cdf(prediction, t)) ** 2, 1.5, 30)[0]
    assert prediction.crps(np.array([1.5]))[0] == pytest.approx(below + above, rel=tolerance)


def test_distance_between_shifted_gaussians():
    one = np.ones((1, 1))
    first, second = (Prediction(np.ones(1), shift * one, 0 * one, one) for shift in (0, 1))
    assert distance(first, second)[0] == pytest.approx(2 * stats.norm.cdf(0.5) - 1)
