"""Run Markov chains on a density, check that they converged, and retry if they came near."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...findings import with_code
from ...fits.averaging import mixed
from ...fits.fit import Fit
from ...models.model import Model
from ..diagnostics import with_kernel_checked
from ..solvers.base import Optimum
from ..solvers.choice import solver_for
from ..solvers.confinement import with_confinement_checked
from .convergence import MAX_DIVERGING_SHARE, monitored_values, with_convergence_checked
from .density import Density, Whitened, sampled_model
from .samplers import Run, classic, nuts
from .target import Target
from .tuning import LEAST_TUNING, usual_tuning

# No axis of the whitened coordinates is longer than this, in units of the sds with the others held.
_WIDEST = 4.0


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
    @property
    def effort(self) -> float: ...


# Makes fits of the positions and the sampler's statistics, each with the quantities to judge it by.
Reader = Callable[[Array, dict[str, Array]], list[tuple[Fit, Array]]]


def sample(
    options: Options, form: str, model: Model, data: Dataset, rng: np.random.Generator
) -> Fit:
    """The full posterior of one target. `form` is that of the method `hmc`."""
    solver = solver_for(model, data)
    if form == "joint":
        optima = [(options.chains, solver.for_sampling(rng, False))]
    else:
        optima = solver.for_chains(options.chains, rng)
    fits = []
    for chains, optimum in optima:
        fits.append(_sample_about(optimum, chains, options, form, rng))
        # No further chains could make the fit trusted.
        if with_code(fits[-1].checks, "chains-not-converged"):
            break
    return with_kernel_checked(fits[0] if len(fits) == 1 else _joined(fits))


def _joined(fits: list[Fit]) -> Fit:
    """One fit with the chains of them all."""
    counts = np.array([len(each.sample_stats["diverging"]) for each in fits])
    fit = mixed(fits, list(counts / counts.sum()), "kernels")
    effective = sum(each.diagnostics["effective_draws"] for each in fits)
    stats = {
        name: np.concatenate([each.sample_stats[name] for each in fits])
        for name in fits[0].sample_stats
    }
    return replace(fit, sample_stats=stats).with_diagnostics({"effective_draws": effective})


def _sample_about(
    optimum: Optimum, chains: int, options: Options, form: str, rng: np.random.Generator
) -> Fit:
    """With so many of the chains."""
    # With every hyperparameter fixed, the collapsed form would leave nothing to sample.
    free = not all(optimum.model.hyperparameters.values()) or optimum.model.multimodal
    collapsed = optimum.collapsed(form == "collapsed") if form != "joint" and free else None
    with sampled_model() as built:
        target = Target(optimum, collapsed)
        target.add_likelihood()

        def read(positions: Array, stats: dict[str, Array]) -> list[tuple[Fit, Array]]:
            draws = target.unknowns(positions)
            fit = target.fit(draws, chains, rng, sample_stats=stats)
            if collapsed and not optimum.model.multimodal:
                # All else is drawn exactly, so the hyperparameters show how the chains mix.
                return [(fit, np.hstack([draws[slot] for slot in collapsed.inputs]))]
            return [(fit, np.hstack([monitored_values(fit, rng), draws["dependence"]]))]

        (fit,) = run_chains(options, chains, Density(built, [target]), read, rng)
    return with_confinement_checked(fit, target.held)


def run_chains(
    options: Options, chains: int, density: Density, read: Reader, rng: np.random.Generator
) -> list[Fit]:
    """Sample the density inside `sampled_model` with so many of the chains, and run again for longer if
    that is likely to help."""
    models = [each.optimum.model for each in density.targets]
    multimodal = any(each.multimodal for each in models)
    first = density.targets[0]
    usual = usual_tuning(first.optimum, first.collapsed, multimodal)
    # Chains that can be in different modes need their whole length to show it.
    effort = 1.0 if multimodal else options.effort
    draws = round(effort * options.draws)
    tune = options.tune or max(round(effort * usual.tune), LEAST_TUNING)
    accept = options.target_accept or usual.target_accept
    depth = options.max_depth or usual.depth
    starts = _starts(density, chains if multimodal else 1, rng)
    compile_seconds = density.compile_seconds

    for stride in (1, 3, 9):
        run = Run(chains // len(starts), stride * draws, tune, accept, depth, 0)
        sampler = nuts if options.sampler == "nuts" else classic
        traces = [
            sampler(each, len(each.centre), replace(run, seed=int(rng.integers(2**31))))
            for each in starts
        ]
        compile_seconds += sum(each.compile_seconds for each in traces)
        positions = np.concatenate(
            [
                start.positions(each.positions[:, ::stride])
                for start, each in zip(starts, traces, strict=True)
            ]
        )
        stats = {
            name: np.concatenate([each.stats[name][:, ::stride] for each in traces])
            for name in traces[0].stats
        }
        found = read(np.concatenate(positions), stats)
        fits = [with_convergence_checked(*each, chains / options.chains, effort) for each in found]

        hopeless = not all(fit.trusted for fit, _ in found)
        hopeless |= (
            max(fit.diagnostics["r_hat"] for fit in fits) - 1 > (usual.hopeless - 1) / effort
        )
        if hopeless or not options.retry or all(fit.trusted for fit in fits):
            break
        diverged = stats["diverging"].mean() > MAX_DIVERGING_SHARE
        # A skewed parameter, or a second mode of α and β, can be short of draws even so. Both are cheap.
        if stride > 1 and (diverged or not (models[0].mean.stated or models[0].conjugate)):
            break
        if stride == 1:
            tune += min(2 * tune, usual.more_tuning)
        if diverged or not usual.dear:
            accept = max(accept, 0.97 if multimodal else 0.95)
            depth = options.max_depth or max(depth, 8)
    return [fit.with_diagnostics({"compile_seconds": compile_seconds}) for fit in fits]


def _starts(density: Density, count: int, rng: np.random.Generator) -> list[Whitened]:
    """One for all the chains; or for a posterior with many modes, one at a mode of its own for each."""
    optima, starts = [each.optimum for each in density.targets], []
    for n in range(count):
        if n:
            optima = [solver_for(each.model, each.data).for_sampling(rng, True) for each in optima]
        starts.append(
            Whitened.about(density, density.start(optima), ~density.standard, count == 1, _WIDEST)
        )
    return starts
