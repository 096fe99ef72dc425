"""Hybrid Monte Carlo against a random walk, and how to read a sampler's diagnostics."""

import arviz_stats
import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bayes_compare import api as bc
from bayes_compare.arrays import Array, generator
from bayes_compare.data.text import number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.plotting import INK
from bayes_compare.inference.sampling.convergence import (
    MAX_DIVERGING_SHARE,
    MAX_R_HAT,
    MIN_EFFECTIVE_DRAWS,
)
from bayes_compare.methods import HMC
from bayes_compare.report.blocks import Figure
from bayes_compare.report.drawing import colours, image

from .belief import Belief, basis
from .dynamics import Bowl, Move
from .panels import COLOURS, GREY, ellipse, keyed, panel
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(0)
    x = np.linspace(-3, 3, 30)
    y = np.sin(x) + rng.normal(0, 0.3, 30)

    fit = bc.fit(x, y, "hmc", model="rbf:8", noise="constant")
    exact = bc.fit(x, y, "exact", model="rbf:8", noise="constant")
    for name in ("r_hat", "effective_draws", "divergences"):
        print(f"{name}: {fit.diagnostics[name]:.4g}")
    print("trusted:", fit.trusted)
    for each in (fit, exact):
        print(f"total sd by {each.method}: {each.predict([0.0])['total_sd'].item():.3f}")
"""

DERIVATION = r"""
Given draws from the posterior, an error bar is just the spread of their predictions. To get draws,
write $U(w) = -\ln p(w|D)$ and picture it as a landscape. The **Metropolis** rule proposes a random
step and accepts it with probability $\min (1, e^{-ΔU})$. In a long, narrow valley the steps must be
about as small as the width. And $n$ random steps go only about $\sqrt{n}$ times as far as one, so
crossing a valley $R$ times as long as it is wide takes about $R^2$ of them.

**Hybrid** (or Hamiltonian) **Monte Carlo** gives the weights a momentum $v$, drawn from a standard
Gaussian, and defines a total energy:

$$H(w, v) = U(w) + \frac{1}{2} {|v|}^2$$

The density $e^{-H}$ is the posterior times a Gaussian in $v$, so sampling it and ignoring $v$
samples the posterior. Frictionless motion keeps $H$ constant and keeps going in one direction, so
it crosses the valley in about $R$ steps. A **leapfrog** step of size $ε$ simulates that motion in
three parts:

$$v \leftarrow v - \frac{ε}{2} ∇U(w) \qquad w \leftarrow w + εv \qquad v \leftarrow v - \frac{ε}{2} ∇U(w)$$

These steps are reversible and preserve volume. So accepting the end of a trajectory with
probability $\min (1, e^{-ΔH})$ corrects exactly for the error in the simulation. Then draw a fresh
momentum and go again. The library's default sampler, NUTS, also chooses the length of each
trajectory, by stopping when it turns back.
"""

_STEPS, _COLOUR = 35, COLOURS["hmc"]
_SIZES = (0.2, 0.5, 1.0, 1.5, 1.8, 1.95, 2.05)
_SURPLUS = """Effective draws can outnumber the draws: a trajectory tends to end on the far side of the
    posterior, so successive errors cancel. From so few draws the count is also a rough estimate."""
_RUNS = {
    "too short": HMC(draws=20, tune=20, retry=False),
    "steps too large": HMC(target_accept=0.1, retry=False),
    "trajectories cut to one step": HMC(max_depth=1, target_accept=0.99, retry=False),
}


def lesson(quick: bool) -> Lesson:
    sample = Sample.run(CODE)
    x = np.linspace(2.7, 3.3, 20)
    y = 1 - 0.6 * x + generator(0, "line").normal(0, 0.5, len(x))
    belief = Belief.after(basis("linear", x), x, y, 1.0, 4.0)
    bowl = Bowl(belief.mean, np.linalg.inv(belief.covariance))
    narrow, long = np.sqrt(np.linalg.eigvalsh(belief.covariance))
    count = 300 if quick else 2000
    hybrid = bowl.hybrid(count, 1.2 * narrow, _STEPS, generator(2, "hybrid"))
    walk = bowl.walk(count * _STEPS, 3 * narrow, generator(0, "walk"))
    fast, slow = _effective(hybrid), _effective(walk)
    runs = {
        name: bc.fit(sample["x"], sample["y"], method, sample["fit"].model, "constant")
        for name, method in _RUNS.items()
    }
    sampled, exact = (sample[name].predict(sample["x"])["total_sd"] for name in ("fit", "exact"))
    gap, effective = (
        float(np.abs(sampled / exact - 1).max()),
        sample["fit"].diagnostics["effective_draws"],
    )
    errors = {size: _trajectory(bowl, size * narrow)[1] for size in (1.5, 2.05)}
    accepted = [_acceptance(_trajectory(bowl, size * narrow)[1]) for size in _SIZES]
    reach = {
        size: np.abs(_trajectory(bowl, size * narrow)[0] - bowl.mean)[:, 0].max()
        for size in (0.2, 1, 1.8)
    }
    return Lesson(
        title="Hybrid Monte Carlo",
        question="When no formula gives the posterior, how do you explore it, and how do you know you have?",
        setting=f"""The first two figures use the posterior of a line whose inputs are bunched far
            from zero, as in [lesson 1](01-bayes-rule.html). It is a valley {long / narrow:.0f}
            times as long as it is wide. We know it exactly, so we can watch two bare-bones samplers
            at work on it. The third figure uses the library's own sampler.""",
        derivation=DERIVATION,
        blocks=[
            _race(belief, hybrid, walk, quick),
            _step_size(belief, bowl, narrow, quick),
            _diagnostics(runs | {"the defaults": sample["fit"]}, sample["exact"]),
        ],
        sample=sample,
        about_sample="""For a basis, the library samples α and β with the weights integrated out,
            and then draws the weights exactly. The method `exact` checks the result.""",
        answer=f"""Follow the gradient, with momentum. Over {count * _STEPS:,} evaluations each, the
            trajectories gave about {number(fast, 2)} effective draws of the intercept and the
            random walk gave about {number(slow, 2)}. Then run several chains and read the
            diagnostics. The default run passes them, and its total sd is within {gap:.1%} of the
            exact one at every training input. Diagnostics can show that a run failed. They cannot
            prove that it succeeded, since every chain might have missed the same region.""",
        exercises=(
            Exercise(
                f"""The default run has about {number(effective, 2)} effective draws. How precisely
                does it locate a posterior mean, compared with the posterior sd? Would a longer run
                narrow the error bar?""",
                f"""The sampling error is the posterior sd over the root of the effective draws:
                about {effective**-0.5:.1%} of it. A longer run reduces that error. It does not
                narrow the error bar, which reflects the data and not the sampler.""",
            ),
            Exercise(
                """Take one weight with $U = w^2 / (2σ^2)$. Eliminating the momentum, leapfrog gives
                $w_{n+1} = (2 - ε^2/σ^2) w_n - w_{n-1}$. For which step sizes does the motion stay
                bounded?""",
                f"""Try $w_n = r^n$. The two roots multiply to one and sum to $2 - ε^2/σ^2$. They
                are distinct and lie on the unit circle when that sum is between −2 and 2, which
                means $ε < 2σ$. So the narrowest direction sets the limit. Here its sd is
                {narrow:.3f}, and steps above {2 * round(narrow, 3):.3f} diverge.""",
            ),
        ),
        sources="the thesis, section 1.6.7.",
        claims={
            "trajectories beat the random walk at equal cost": fast > 2 * slow,
            "leapfrog is stable below two sds and not above": (
                np.abs(errors[1.5]).max() < 3 and errors[2.05][-1] > 100
            ),
            "larger steps are accepted less often": bool(np.all(np.diff(accepted) < 0)),
            "steps past 1 go no further": 1.5 * reach[0.2] < reach[1] > 0.9 * reach[1.8],
            "the default run passes and matches exact": sample["fit"].trusted and gap < 0.03,
            "each spoiled run is marked as untrusted": not any(
                fit.trusted for fit in runs.values()
            ),
        },
    )


def _effective(moves: list[Move]) -> float:
    draws = xr.Dataset({"intercept": (("chain", "draw"), [[move.end[0] for move in moves]])})
    return float(arviz_stats.ess(draws, method="mean")["intercept"])


def _valley(belief: Belief, title: str) -> Axes:
    low, high = belief.mean - 3.3 * belief.sd, belief.mean + 3.3 * belief.sd
    axes = panel("intercept", (low[0], high[0]), "slope", (low[1], high[1]))
    ellipse(axes, belief.mean, belief.covariance, color=GREY)
    axes.set_title(title, loc="left")
    return axes


def _race(belief: Belief, hybrid: list[Move], walk: list[Move], quick: bool) -> Explorer:
    def draw(count: int) -> Figure:
        walked, flown = walk[: count * _STEPS], hybrid[:count]
        left, right = _valley(belief, "Random walk"), _valley(belief, "Hybrid Monte Carlo")
        states = np.array([belief.mean, *(move.end for move in walked if move.accepted)])
        left.plot(*states.T, ".-", color=INK, linewidth=0.5, markersize=3)
        for move in flown:
            latest = move is flown[-1]
            right.plot(
                *move.path.T, color=_COLOUR, lw=1.8 if latest else 0.6, alpha=1 if latest else 0.5
            )
        right.plot(*np.array([move.end for move in flown]).T, "o", color=INK, markersize=4)
        slow, fast = (
            np.ptp([belief.mean[0], *(move.end[0] for move in moves)]) / belief.sd[0]
            for moves in (walked, flown)
        )
        return frame(
            f"""After {len(walked)} evaluations, the walk has accepted {len(states) - 1} of
            {len(walked)} steps and spans {slow:.1f} posterior sds of the intercept. Hybrid Monte
            Carlo has accepted {sum(move.accepted for move in flown)} of {count} and spans
            {fast:.1f}.""",
            image(left, f"A random walk in the valley after {len(walked)} steps"),
            image(right, f"Trajectories along the valley after {len(walked)} leapfrog steps"),
        )

    hint = f"""Both start at the centre and have the same budget: one evaluation of $U$ or its
        gradient for each step. A trajectory takes {_STEPS} steps and yields one draw, shown as a
        dot. The ellipse holds 95% of the posterior. Luck plays a part in so short a race, and the
        answer below reports a long one."""
    budget = Control(
        "Evaluations", thinned([1, 2, 3, 5, 8, 15, 30], quick), lambda n: str(n * _STEPS)
    )
    return Explorer.of("A walk against a trajectory", hint, draw, budget)


def _trajectory(bowl: Bowl, step: float) -> tuple[Array, Array]:
    return bowl.leapfrog(bowl.mean, np.array([1.6, 0.3]), step, _STEPS)


def _acceptance(errors: Array) -> float:
    """The error swings to and fro, so its value at any one step says little of the step size."""
    return float(np.exp(-np.maximum(errors[1:], 0)).mean())


def _step_size(belief: Belief, bowl: Bowl, narrow: float, quick: bool) -> Explorer:
    def draw(size: float) -> Figure:
        path, errors = _trajectory(bowl, size * narrow)
        left = _valley(belief, "One trajectory")
        left.plot(*path.T, ".-", color=_COLOUR, linewidth=1)
        left.plot(*path[0], "o", color=INK)
        right = panel("leapfrog step", (0, _STEPS), "change in total energy, ΔH", (-0.5, 6))
        right.plot(errors, ".-", color=_COLOUR)
        right.set_xticks(range(0, _STEPS + 1, 5))
        right.set_title("Error in the simulation", loc="left")
        return frame(
            f"""The energy strays by up to {number(np.abs(errors).max(), 2)} on the way. A trajectory that
            stopped at a random one of these steps would be accepted with probability
            {_acceptance(errors):.0%}.
            {"The error grows without limit: this is a **divergence**." * (size > 2)}""",
            image(left, f"A trajectory with steps of {size:g} narrow sds"),
            image(right, f"The energy error along a trajectory with steps of {size:g} narrow sds"),
        )

    hint = """Step sizes are in sds of the valley's narrow direction. The start and the momentum are
        the same in every frame. Small steps are accurate but cover little ground. At about 1 the
        trajectory reaches as far along the valley as its energy allows. Larger ones go no further and
        err more, until the simulation suddenly breaks down."""
    sizes = thinned(_SIZES, quick)
    control = Control("Step size", sizes, "{:g}".format)
    return Explorer.of("Choose the step size", hint, draw, control)


def _diagnostics(runs: dict[str, Fit], exact: Fit) -> Explorer:
    edges = np.linspace(0.1, 0.6, 31)

    def noise(fit: Fit, draws: int | None = None) -> Array:
        return fit.to_datatree([0.0], draws=draws)["posterior"]["noise_sd"].to_numpy()

    wanted = np.histogram(noise(exact, 5000), edges, density=True)[0]

    def draw(name: str) -> Figure:
        fit, chains = runs[name], noise(runs[name])
        traces = panel("draw", (0, 500), "noise sd", (edges[0], edges[-1]))
        labels = colours(f"chain {n + 1}" for n in range(len(chains)))
        for chain, (label, colour) in zip(chains, labels.items(), strict=True):
            traces.plot(chain, color=colour, linewidth=0.7, label=label)
        pooled = panel("noise sd", (edges[0], edges[-1]), "density", (0, 20))
        found = np.histogram(chains, edges)[0] / chains.size / np.diff(edges)
        pooled.stairs(found, edges, fill=True, color=_COLOUR, alpha=0.6, label="all chains")
        pooled.stairs(wanted, edges, color=COLOURS["exact"], linewidth=1.5, label="exact")
        shown = fit.diagnostics
        surplus = _SURPLUS if shown["effective_draws"] > chains.size else ""
        return frame(
            f"""`{fit.method}` gives an R-hat of {shown["r_hat"]:.3f},
            {shown["effective_draws"]:.0f} effective draws out of {chains.size}, and
            {shown["divergences"]:.0f} divergences. The library marks it as
            **{"trusted" if fit.trusted else "not trusted"}**. {surplus}""",
            image(keyed(traces, 4), f"The noise sd along each chain: {name}"),
            image(keyed(pooled), f"The sampled and exact posteriors of the noise sd: {name}"),
        )

    hint = f"""Healthy chains overlap and look like static. **R-hat** compares the spread of all
        chains with the spread within each, and should be at most {MAX_R_HAT}. **Effective draws**
        is how many independent draws the run is worth, and should reach {MIN_EFFECTIVE_DRAWS}.
        **Divergences** mark places that the sampler could not enter, and the library allows them in
        at most {MAX_DIVERGING_SHARE:.1%} of trajectories. It reports the worst R-hat and effective
        draws over the noise and the curve's values. Three of these runs were spoiled on purpose."""
    return Explorer.of(
        "Read the diagnostics", hint, draw, Control("Run", list(runs), ordered=False)
    )
