"""Run Markov chains on a density, check that they converged, and retry if they came near."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.fit import Fit
from ...fits.posterior import Posterior
from ...models.model import Model
from ..checks import shape_diagnostics
from ..conjugate import full_fit
from . import samplers
from .convergence import MAX_DIVERGING_SHARE, with_convergence_checks, with_quadrature_check
from .target import Target
from .trace import Trace

TUNE = 400
# The most that a retry adds. It is draws that a run which came near is short of.
_MORE_TUNING = 200
# Chains with a higher R-hat are in different modes, and a longer run would not join them.
_SEPARATE_MODES = 1.2


class Options(Protocol):
    """The sampler's settings, as the method `hmc` documents them."""

    @property
    def sampler(self) -> str: ...
    @property
    def chains(self) -> int: ...
    @property
    def draws(self) -> int: ...
    @property
    def tune(self) -> int | None: ...
    @property
    def target_accept(self) -> float | None: ...
    @property
    def max_depth(self) -> int | None: ...
    @property
    def retry(self) -> bool: ...


def run_chains(
    method: Options,
    target: Target,
    read: Callable[[Array, dict[str, Array]], list[tuple[Fit, Array]]],
    linear: bool,
    rng: np.random.Generator,
    importing: float = 0.0,
) -> list[Fit]:
    """Sample the target. `read` makes fits of the draws, each with the quantities to judge it by."""
    compile_seconds = importing
    tune, accept = target.tuning or (TUNE, 0.85 if linear else 0.95)
    tune, accept = method.tune or tune, method.target_accept or accept
    depth = method.max_depth or target.depth or (10 if linear else 7)
    longer_tune = tune + min(2 * tune, _MORE_TUNING)
    runs = [(1, tune), (3, longer_tune), (9, longer_tune)] if method.retry else [(1, tune)]
    for stride, tune in runs:
        if method.sampler == "nuts":
            sample: Callable[..., Trace] = partial(samplers.nuts, depth=depth)
        else:
            from .pymc_samplers import classic as sample
        seed = int(rng.integers(2**31))
        trace = sample(target, method.chains, stride * method.draws, tune, accept, seed)
        compile_seconds += trace.compile_seconds
        trace = trace.thinned(stride)
        found = read(trace.positions, trace.stats)
        hopeless = not all(fit.trusted for fit, _ in found)
        fits = [with_convergence_checks(*each) for each in found]
        if target.exact is not None:
            fits = [with_quadrature_check(fit, target.exact) for fit in fits]
        hopeless |= max(fit.diagnostics["r_hat"] for fit in fits) > _SEPARATE_MODES
        if hopeless or all(fit.trusted for fit in fits):
            break
        diverged = trace.stats["diverging"].mean() > MAX_DIVERGING_SHARE
        # A skewed parameter can be short of draws in its tail even so, and a stated curve's are cheap.
        if stride > 1 and (diverged or not fits[0].parts[0].model.mean.stated):
            break
        # Smaller steps cost a network dear, and only divergences call for them.
        if linear or diverged:
            accept, depth = max(accept, 0.95 if linear else 0.97), method.max_depth or max(depth, 8)
    return [
        replace(fit, diagnostics={**fit.diagnostics, "compile_seconds": compile_seconds})
        for fit in fits
    ]


def fit_from_draws(
    model: Model, data: Dataset, posterior: Posterior, alphas: Array, stats: dict[str, Array]
) -> Fit:
    diagnostics = shape_diagnostics(model, posterior.shape)
    return full_fit(model, data, posterior, alphas, sample_stats=stats, diagnostics=diagnostics)
