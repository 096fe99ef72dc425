"""Where a Gaussian fails to describe a network's posterior, and which error bar to use."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_compare.arrays import Array
from bayes_compare.data.text import number
from bayes_compare.fits.fit import Fit
from bayes_compare.fits.hessians import ErrorSurface
from bayes_compare.fits.plotting import INK
from bayes_compare.fits.transformed import predictor_of
from bayes_compare.report.blocks import Figure, Table, Text
from bayes_compare.report.drawing import image

from .panels import BAYES, COLOURS, WINE, keyed, panel, points, truth
from .parts import Control, Exercise, Explorer, Lesson, frame
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(13)
    x = np.r_[rng.uniform(-3, -1, 25), rng.uniform(1, 3, 25)]
    y = np.sin(1.5 * x) + rng.normal(0, 0.2, 50)

    fits = {}
    for method in METHODS:
        fits[method] = fit = bc.fit(x, y, method, model="mlp:4", noise="constant")
        at = fit.predict([2.0, 0.0, 4.5], level=0.68)  # data, gap, beyond
        spread = (at.function_upper - at.function_lower).values / 2
        print(f"spread {spread.round(2)}  trusted {fit.trusted}  {method}")
"""

DERIVATION = r"""
A network learns its own basis functions. With one input and one hidden layer,

$$y(x; w) = c + \sum_h v_h \tanh (a_h x + b_h)$$

The weights $a_h$ and $b_h$ sit inside the $\tanh$, so the cost $U(w) = -\ln p(w|D)$ is no longer
quadratic. The evidence framework goes ahead with two approximations. First, find a minimum $m$ and
replace the cost by a parabola, which makes the posterior Gaussian (the **Laplace approximation**):

$$U(w) \approx U(m) + \frac{1}{2} (w - m)^T A (w - m)$$

Second, replace the network by its tangent, using the gradient $g(x)$ of its output with respect to
the weights (**linearisation**):

$$y(x; w) \approx y(x; m) + g(x)^T (w - m)$$

The tangent is a basis model with $g$ in the place of $φ$, so [lesson 2](02-basis-functions.html)
applies. With the prior precisions on the diagonal of a matrix $C$,

$$A = C + β \sum_i g(x_i) g(x_i)^T \qquad σ_w^2(x) = g(x)^T A^{-1} g(x)$$

Both steps are good only near $m$, and the Gaussian knows nothing of other minima. A **committee**
trains from several random starts and mixes their Gaussians. Its function variance is the members'
average variance plus the variance between their means.
"""

_SINGLE = "evidence:restarts=1"
# Smaller steps than the default, which diverges on data like these.
_SAMPLER = "hmc:target_accept=0.999:retry=false"
_NAMES = {
    _SINGLE: "one Gaussian",
    "evidence": "committee",
    "bootstrap": "bootstrap",
    _SAMPLER: "hmc",
}
_GRID, _LIMITS = np.linspace(-5, 5, 101), (-5.0, 5.0)
_REGIONS = {
    "among the data": (np.abs(_GRID) >= 1) & (np.abs(_GRID) <= 3),
    "in the gap": np.abs(_GRID) < 0.65,
    "beyond the data": np.abs(_GRID) > 3.95,
}
# Curves nearer than this everywhere look alike.
_SAME = 0.15
_TRUTH = np.sin(1.5 * _GRID)


@dataclass(frozen=True, eq=False)
class Mode:
    """One Gaussian of a network. Each column of `axes` is one sd along a principal axis, with the
    best determined first."""

    fit: Fit
    surface: ErrorSurface
    axes: Array
    prior: Array

    @classmethod
    def of(cls, fit: Fit) -> "Mode":
        root, surface = fit.parts[0].posterior.axes, ErrorSurface.of(fit)
        assert root is not None
        variances, vectors = np.linalg.eigh(root @ root.T)
        # The fit keeps A and not the prior precisions, which are what A has beyond the data's term.
        prior = np.diag((vectors / variances) @ vectors.T - surface.hessian("outer-product"))
        return cls(fit, surface, vectors * np.sqrt(variances), prior)

    def rise(self, move: Array) -> float:
        """U(m + move) − U(m), at the fit's own precisions."""
        start, end = (
            self.surface.at(w).value() + self.prior @ w**2 / 2
            for w in (self.surface.weights, self.surface.weights + move)
        )
        return float(end - start)

    def curves(self, moves: Array, x: Array) -> tuple[Array, Array]:
        """(moves, inputs) through the network itself, and through its tangent."""
        network, scaling = self.fit.parts[0].model.mean, self.fit.data.scaling
        scaled, weights = scaling.inputs(x[:, None]), self.surface.weights
        tangent = (
            network.values(weights[None], scaled) + moves @ network.jacobian(weights, scaled).T
        )
        both = np.array([network.values(weights + moves, scaled), tangent])
        real, linear = both * scaling.target_scale + scaling.target_shift
        return real, linear


def lesson(quick: bool) -> Lesson:
    methods = [name for name in _NAMES if not (quick and name == _SAMPLER)]
    sample = Sample.run(CODE.replace("METHODS", str(methods).replace("'", '"')))
    fits, x = sample["fits"], sample["x"]
    mode = Mode.of(fits[_SINGLE])
    steps = np.random.default_rng(0).standard_normal((2000, len(mode.axes)))
    pushed, linear = (
        np.sqrt(each.var(axis=0).mean()) for each in mode.curves(steps @ mode.axes.T, x)
    )
    found = {name: _described(fit) for name, fit in fits.items()}
    inside, gap, beyond = (
        {name: _rms(at["spread"][region]) for name, at in found.items()}
        for region in _REGIONS.values()
    )
    far = _REGIONS["beyond the data"]
    missed = [
        np.mean(((at["lower"] > _TRUTH) | (at["upper"] < _TRUTH))[far]) for at in found.values()
    ]
    members = [
        replace(fits["evidence"], parts=(replace(p, share=1.0),)) for p in fits["evidence"].parts
    ]
    hidden = mode.fit.parts[0].model.mean.outer - 1
    copies = 2**hidden * int(np.prod(np.arange(1, hidden + 1)))
    notes = [
        Text(f"`{name}` is not to be trusted here. {' '.join(fit.warnings)}", warning=True)
        for name, fit in fits.items()
        if not fit.trusted
    ]
    verdict = ""
    if _SAMPLER in fits and fits[_SAMPLER].trusted:
        verdict = f"""The sampler passed its checks, so it is the reference. In the gap, one
            Gaussian has {gap[_SINGLE] / gap[_SAMPLER]:.0%} of its spread and the committee has
            {gap["evidence"] / gap[_SAMPLER]:.0%}."""
    if quick:
        notes.append(Text("This quick build leaves out `hmc`, which is slow on a network."))
    return Lesson(
        title="Networks",
        question="A network's posterior is not Gaussian. Which error bar can you still use?",
        setting=f"""The model is a network with {hidden} hidden units and {len(mode.axes)} weights.
            The data are {len(x)} rows simulated from a sine, with a gap in the middle. This is one
            small example, chosen because training can end at different curves. It shows how the
            methods can differ, and not how often they do.""",
        derivation=DERIVATION,
        blocks=[_slices(mode, quick), _modes(members), _methods(fits), *notes, _table(found)],
        sample=sample,
        about_sample="""The methods are the same as for a basis. By default, `evidence` on a network is a
            committee. The spread is half the width of the curve's central 68%, which for a Gaussian is its
            sd. A sampler's sd would rest on a few wild draws in the gap, and change from seed to seed.""",
        answer=f"""Among the data it matters little: the spread runs from
            {number(min(inside.values()), 2)} to {number(max(inside.values()), 2)} over these
            methods. In the gap it runs from {number(min(gap.values()), 2)} to
            {number(max(gap.values()), 2)}, and beyond the data from
            {number(min(beyond.values()), 2)} to {number(max(beyond.values()), 2)}. {verdict}

            Start with the committee, which is cheap, and always predict through the tangent. If the
            error bar away from the data matters, run `hmc`, and use it if its diagnostics pass. Do
            not rely on the bootstrap where there are no rows to resample. Then let `bc.compare`
            score them on held-out rows, which can test them only where there are rows. None of them
            is a guarantee beyond the data: a network of tanh units eventually levels off, whatever the
            truth does.""",
        exercises=(
            Exercise(
                """Why not skip the tangent? Draw weights from the Gaussian, put each draw through
                the real network, and take the spread.""",
                f"""Here that gives a function sd of {number(pushed, 2)} at the training inputs,
                where the tangent gives {number(linear, 2)}. The weights that fit the data lie along
                curved valleys, and the Gaussian extends along straight lines. Its draws leave the
                valley and no longer fit the data. The Gaussian is the exact posterior of the
                tangent model, so that is the model to use it with.""",
            ),
            Exercise(
                f"""How many weight vectors give exactly the same curve as a typical one, with
                {hidden} tanh units? What does that mean for R-hat?""",
                f"""Each unit can have all its signs flipped, and the units can be put in any order.
                That makes {copies} copies. Chains in different copies disagree about the weights
                and agree about every prediction, so R-hat on the weights would raise a false alarm.
                Compute it on the curve's values and the noise, as the library does.""",
            ),
        ),
        sources="the thesis, sections 1.6.4, 1.6.6, 1.6.7 and 2.2.2.",
        claims={
            "the parabola holds along the best determined axis": abs(
                mode.rise(2 * mode.axes[:, 0]) - 2
            )
            < 0.5,
            "the parabola fails along a wide axis": max(
                mode.rise(2 * each) for each in mode.axes.T[-5:]
            )
            > 20,
            "every start fits the data": all(
                _rms(predictor_of(each).moments(x[:, None])["mean"] - sample["y"])
                < sample["y"].std() / 2
                for each in members
            ),
            "the starts end at different curves": np.ptp(
                [predictor_of(each).moments(_GRID[:, None])["mean"] for each in members], axis=0
            ).max()
            > 0.5,
            "draws through the network spread far more than the tangent": pushed > 3 * linear,
            "the methods agree among the data": max(inside.values()) < 1.6 * min(inside.values()),
            "the bootstrap is the narrowest in the gap": gap["bootstrap"] == min(gap.values()),
            "every band misses some of the truth beyond the data": min(missed) > 0,
        },
    )


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _described(fit: Fit) -> dict[str, Array]:
    """On the grid: the curve's mean, its 95% band, and half the width of its central 68%."""
    wide, central = fit.predict(_GRID), fit.predict(_GRID, level=0.68)
    return {
        "mean": wide["mean"].values,
        "lower": wide.function_lower.values,
        "upper": wide.function_upper.values,
        "spread": (central.function_upper - central.function_lower).values / 2,
    }


def _slices(mode: Mode, quick: bool) -> Explorer:
    distances, data, count = np.linspace(-3, 3, 121), mode.fit.data, len(mode.axes)

    def draw(rank: int) -> Figure:
        axis = mode.axes[:, rank - 1]
        cost = panel("distance from the minimum, in sds", (-3, 3), "rise in cost, U", (-0.5, 10))
        cost.plot(distances, distances**2 / 2, color=BAYES, linewidth=2.5, label="parabola")
        rises = [mode.rise(each * axis) for each in distances]
        cost.plot(distances, rises, "--", color=WINE, label="real cost")
        real, linear = mode.curves(np.outer([-2, 2], axis), _GRID)
        curves = panel("input, x", _LIMITS, "target", (-4.2, 4.2))
        curves.plot(_GRID, linear.T, color=BAYES)[0].set_label("tangent, at ± 2 sds")
        curves.plot(_GRID, real.T, "--", color=WINE)[0].set_label("real network, at ± 2 sds")
        points(curves, data.inputs, data.target)
        low, high = sorted(mode.rise(side * axis) for side in (-2, 2))
        return frame(
            f"""Along axis {rank} of {count}, the Gaussian has an sd of
            {number(float(np.linalg.norm(axis)), 2)}. Two sds out, the parabola has risen by 2. The
            real cost has risen by {number(low, 2)} on one side and {number(high, 2)} on the other.""",
            image(keyed(cost), f"The real cost and its parabola along axis {rank}"),
            image(keyed(curves), f"The network and its tangent, two sds along axis {rank}"),
        )

    hint = """Cut through the posterior along each principal axis of the Gaussian, from the
        narrowest to the widest. Where the data hold the weights tightly, the parabola is accurate.
        Along some wide axes, the Gaussian reaches weights that the real posterior rules out. If a
        wide axis leaves the curve untouched, only the prior acts on it, and the parabola is right
        again."""
    worst = 1 + int(np.argmax([mode.rise(2 * axis) for axis in mode.axes.T]))
    control = Control("Axis", sorted({1, worst, count}) if quick else range(1, count + 1))
    return Explorer.of("Test the parabola", hint, draw, control)


def _band(fit: Fit, colour: str, label: str, caption: str, others: list[Fit]) -> Figure:
    at, axes = _described(fit), panel("input, x", _LIMITS, "target", (-4.2, 4.2))
    for other in others:
        axes.plot(
            _GRID,
            predictor_of(other).moments(_GRID[:, None])["mean"],
            color=INK,
            alpha=0.3,
            linewidth=0.7,
        )
    axes.fill_between(_GRID, at["lower"], at["upper"], color=colour, alpha=0.25, linewidth=0)
    axes.plot(_GRID, at["mean"], color=colour, label=f"{label}, with its 95% band")
    truth(axes, _GRID, _TRUTH)
    points(axes, fit.data.inputs, fit.data.target)
    sds = ", ".join(f"{number(_rms(at['spread'][r]), 2)} {name}" for name, r in _REGIONS.items())
    return frame(
        f"{caption} The spread is {sds}.",
        image(keyed(axes), f"The network's curve and band: {label}"),
    )


def _modes(members: list[Fit]) -> Explorer:
    means = [predictor_of(each).moments(_GRID[:, None])["mean"] for each in members]
    # For each start, the first one that ended at the same curve.
    firsts = [
        next(n for n, other in enumerate(means) if np.abs(each - other).max() < _SAME)
        for each in means
    ]
    ends = list(dict.fromkeys(firsts))

    def draw(n: int) -> Figure:
        count = firsts.count(ends[n - 1])
        caption = f"Of {len(members)} random starts, {count} end{'s' * (count == 1)} at this curve."
        return _band(
            members[ends[n - 1]], BAYES, f"minimum {n}", caption, [members[each] for each in ends]
        )

    hint = """Training from a random start ends at a minimum, which has its own Gaussian. Several starts
        can end at the same curve, and each curve is shown once; a thin line is another. They fit the
        data about equally well, and differ most where there are none."""
    return Explorer.of("Train again", hint, draw, Control("Minimum", range(1, len(ends) + 1)))


def _methods(fits: dict[str, Fit]) -> Explorer:
    def draw(name: str) -> Figure:
        fit = fits[name]
        caption = f"`{name}`{'' if fit.trusted else ', which is **not trusted**'}."
        if "r_hat" in fit.diagnostics:
            caption += f""" R-hat is {fit.diagnostics["r_hat"]:.3f}, with
                {fit.diagnostics["effective_draws"]:.0f} effective draws."""
        return _band(fit, COLOURS[name.partition(":")[0]], _NAMES[name], caption, [])

    hint = """Compare the bands among the data, in the gap, and at the edges. A converged `hmc` run
        shows what this model and prior really imply, which need not be the truth."""
    control = Control("Method", list(fits), _NAMES.__getitem__, ordered=False)
    return Explorer.of("Compare the error bars", hint, draw, control)


def _table(found: dict[str, dict[str, Array]]) -> Table:
    def cell(at: dict[str, Array], region: Array) -> str:
        sd, error = _rms(at["spread"][region]), _rms((at["mean"] - _TRUTH)[region])
        return f"{number(sd, 2)} ({number(error, 2)})"

    return Table(
        ["Method", *(name.capitalize() for name in _REGIONS)],
        [[_NAMES[name], *(cell(at, r) for r in _REGIONS.values())] for name, at in found.items()],
        """The spread that each method reports and, in brackets, the real error of its curve.
        Both are root mean squares over the region.""",
    )
