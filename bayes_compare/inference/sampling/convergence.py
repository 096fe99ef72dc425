"""Whether a sampler converged. It is judged on what is quoted: the curve, the noise, and any parameters
or coefficients. A network's or a basis's weights are not identifiable, and are left out."""

from dataclasses import replace

import numpy as np

from ...arrays import Array
from ...findings import Finding, fault, use
from ...fits.fit import Fit
from ...fits.transformed import predictor_of
from ..solvers.quadrature import exact_fit

# R-hat is the largest of up to 50, so the bound is a little above the 1.01 usual for one.
MAX_R_HAT = 1.02
MIN_EFFECTIVE_DRAWS = 400
MAX_DIVERGING_SHARE = 0.005
MAX_SD_ERROR = 0.1


def mixing(values: Array) -> tuple[float, float]:
    """The largest R-hat and the fewest effective draws, over (chain, draw, quantity). An estimate needs
    those of the bulk, and the ends of an interval those of the tails (Vehtari et al. 2021)."""
    from arviz_stats.base import array_stats

    values = values[..., np.ptp(values, axis=(0, 1)) > 0]
    if not values.size:
        return np.inf, 0.0
    axes = {"chain_axis": 0, "draw_axis": 1}
    bulk = array_stats.ess(values, **axes)
    tails = array_stats.ess(values, method="tail", prob=(0.05, 0.95), **axes)
    return float(array_stats.rhat(values, **axes).max()), float(min(bulk.min(), tails.min()))


def monitored_values(fit: Fit, rng: np.random.Generator) -> Array:
    """(draws, quantities): the function and the noise at inputs spread over the rows, and the
    parameters of a curve that the user wrote."""
    data, count = fit.data, fit.sample_stats["diverging"].size
    probes = data.along_first_input(25)
    draws = predictor_of(fit).draw(data.inputs[probes], count, rng, ordered=True)
    watched = [draws.function, draws.noise_sd[:, : 1 if draws.constant_noise else None]]
    if fit.parts[0].model.mean.stated:
        watched.append(draws.coefficients)
    return np.hstack(watched)


def failed_checks(
    r_hat: float, effective: float, diverging: Array, share: float = 1.0, effort: float = 1.0
) -> list[str]:
    """A clause for each of these diagnostics that is past its limit, for this share of a fit's chains.
    Chains that have only a share `effort` of the usual length are held to as good a mixing for each draw."""
    needed, limit = share * effort * MIN_EFFECTIVE_DRAWS, 1 + (MAX_R_HAT - 1) / effort
    checks = {
        f"R-hat is {r_hat:.3f} (limit {limit:g})": r_hat <= limit,
        f"there are only {effective:.0f} effective draws (at least {needed:.0f} are "
        "needed)": effective >= needed,
        f"{diverging.sum()} of {diverging.size} trajectories diverged": diverging.mean()
        <= MAX_DIVERGING_SHARE,
    }
    return [text for text, passed in checks.items() if not passed]


def with_convergence_checked(
    fit: Fit, watched: Array, share: float = 1.0, effort: float = 1.0
) -> Fit:
    """The fit with the diagnostics of the `watched` draws, and marked as untrusted if they fail. Its chains
    may be only a `share` of all that are run, and a share `effort` of the usual length."""
    diverging = fit.sample_stats["diverging"]
    r_hat, effective = mixing(watched.reshape(*diverging.shape, -1))
    failed = failed_checks(r_hat, effective, diverging, share, effort)
    has_quadrature = fit.parts[0].model.conjugate and len(fit.parts) == 1 and not fit.joint
    if failed:
        message = f"The sampler did not converge: {'; '.join(failed)}."
        if diverging.mean() > MAX_DIVERGING_SHARE:
            message += " Divergences need a target_accept nearer 1, or a firmer prior."
        remedies = [use(method="exact")] if has_quadrature else []
        fit = fit.with_findings([fault("chains-not-converged", message, *remedies)])
    elif has_quadrature:
        fit = fit.with_findings(_against_quadrature(fit, MAX_SD_ERROR / effort**0.5))
    diagnostics = {
        "r_hat": r_hat,
        "effective_draws": effective,
        "divergences": float(diverging.sum()),
    }
    return replace(
        fit.with_diagnostics(diagnostics), fidelity="sampled" if fit.trusted else "approximate"
    )


def _against_quadrature(fit: Fit, limit: float) -> list[Finding]:
    """A fault if a sampled fit's function sd or noise sd is far from the exact one.

    R-hat cannot see a region that every chain misses, and one of little probability can hold much
    of a variance. The curve is least sure between rows, so inputs are spread evenly there too.
    """
    (part,), x = fit.parts, fit.data.x
    exact = exact_fit(part.model, fit.data).parts[0].posterior
    rows = x[fit.data.along_first_input(12)]
    probes = np.vstack([rows, np.linspace(rows[0], rows[-1], 24)])
    predictions = (each.predict(part.model, probes) for each in (part.posterior, exact))
    found, truth = (np.append(each.function_sd, each.noise_sd) for each in predictions)
    rounding = 1e-11 * np.abs(fit.data.y).max()
    error = np.max(np.abs(found - truth) / np.maximum(truth, rounding))
    if error <= limit:
        return []
    message = (
        f"The sampler's function sd or noise sd is off by {error:.0%} from the exact one (limit "
        f"{limit:.0%}): it has too few draws of rare values of α and β that matter to the "
        "error bars."
    )
    return [fault("chains-miss-region", message, use(method="exact"))]
