"""Curves drawn from the prior and the posterior of a basis model, as rows arrive."""

import numpy as np

from bayes_compare import api as bc
from bayes_compare.data.text import counted, number
from bayes_compare.report.blocks import Figure
from bayes_compare.report.drawing import image

from .belief import Belief, basis
from .panels import BAYES, GREY, band, keyed, panel, points, truth
from .parts import Control, Exercise, Explorer, Lesson, frame, thinned
from .samples import Sample

CODE = """
    import numpy as np
    import bayes_compare as bc

    rng = np.random.default_rng(2)
    alpha, beta = 1.0, 25.0
    x = rng.permutation(np.linspace(-1, 1, 32))
    y = np.sin(3 * x) + rng.normal(0, beta**-0.5, 32)

    before = bc.sample_prior(x, "rbf:9", weight_precision=alpha, draws=2000, scale=False)
    prior = bc.Prior(weight_precision=alpha, noise_precision=beta, shared_intercept=True)
    fit = bc.fit(x, y, model="rbf:9", prior=prior, scale=False)
    after = fit.to_datatree(x).posterior["function"]
    print(f"mean sd of the curves before: {before.std('draw').mean():.2f}")
    print(f"mean sd of the curves after:  {after.std(['chain', 'draw']).mean():.2f}")
"""

DERIVATION = r"""
Choose $k$ fixed shapes $φ_j(x)$, the **basis functions**, and let the curve be a weighted sum of them.
The curve can bend, but it is still linear in the weights:

$$y(x) = \sum_j w_j φ_j(x) = w^T φ(x)$$

Put the shapes' values at the $N$ inputs in a matrix $Φ$, with a row for each input. Give every weight an
independent Gaussian prior of precision $α$. As in [lesson 1](01-bayes-rule.html), the log posterior is
quadratic:

$$\ln p(w|D) = -\frac{β}{2} {|t - Φw|}^2 - \frac{α}{2} {|w|}^2 + \text{const}$$

Minus its second derivative is the posterior precision $A$. Setting its first derivative to zero gives the
posterior mean $m$:

$$A = αI + β Φ^T Φ \qquad m = β A^{-1} Φ^T t$$

Every draw of $w$ is a curve, so a distribution over weights is a distribution over curves. At one input
the curve is a linear combination of Gaussian weights, and so is Gaussian too. Its mean and variance are

$$\bar{y}(x) = m^T φ(x) \qquad σ_w^2(x) = φ(x)^T A^{-1} φ(x)$$

Since $Φ^T Φ$ is a sum over rows, the rows can arrive one at a time, in any order. Each posterior serves
as the prior for the next row.
"""

_BASES = {"rbf:9": "bumps", "tanh:9": "steps", "poly:5": "powers"}
_GRID, _LIMITS = np.linspace(-1.6, 1.6, 100), (-1.6, 1.6)
_FAR = 3.0


def lesson(quick: bool) -> Lesson:
    sample = Sample.run(CODE)
    x, y, alpha, beta = (sample[name] for name in ("x", "y", "alpha", "beta"))
    counts = thinned([0, 1, 2, 4, 8, 16, 32], quick)
    beliefs = {
        model: {seen: Belief.after(basis(model, x), x, y, alpha, beta, seen) for seen in counts}
        for model in _BASES
    }
    far, inside = (
        {model: each[len(x)].at(at)["function_sd"].mean() for model, each in beliefs.items()}
        for at in (np.array([_FAR]), x)
    )
    bands = [[b.at(_GRID)["function_sd"] for b in each.values()] for each in beliefs.values()]
    fitted = sample["fit"].predict(x)
    return Lesson(
        title="Basis functions",
        question="What does it mean to be unsure about a whole curve?",
        setting=f"""A line has two weights, and you can draw their posterior on paper. A flexible
            curve has too many for that. Instead, draw weights at random and look at the curves that
            they make. The data are simulated from a sine, with a known noise sd of {beta**-0.5:g}.""",
        derivation=DERIVATION,
        blocks=[_priors(x, quick), _arrivals(sample, beliefs, counts)],
        sample=sample,
        about_sample="""`sample_prior` draws curves before any target is seen. A fit's `to_datatree` holds
            curves drawn from the posterior.""",
        answer=f"""It means that many curves remain plausible, and the error bar is their spread. Among
            the data, that spread depends little on the basis: its mean runs from
            {number(min(inside.values()), 2)} to {number(max(inside.values()), 2)} over these three. Away
            from the data it depends on little else. At x = {_FAR:g} the sd is {number(far["rbf:9"], 2)}
            with bumps and {number(far["poly:5"], 2)} with powers. A basis is part of your prior.""",
        exercises=(
            Exercise(
                """Far from all the data, a model made of bumps reports a modest error bar. Why, and
                should you believe it?""",
                f"""Out there every bump is zero, so the curve is the intercept alone. Its sd,
                {number(beliefs["rbf:9"][len(x)].sd[0], 2)}, is all that the error bar holds. The
                model has assumed that the function is flat beyond the last bump. Believe the error
                bar only if you believe that.""",
            ),
            Exercise(
                "Double all the targets, and keep α and β. What happens to the band?",
                """The mean is linear in the targets, so it doubles. The width stays the same, because $A$
                holds the inputs and not the targets. With fixed precisions, a narrow band is no sign that
                the curve fits. [Lesson 3](03-occam.html) lets the targets judge the model.""",
            ),
        ),
        sources="the lecture, on multivariate Bayesian linear regression; the thesis, section 3.2.",
        claims={
            "the band never widens as rows arrive": (np.diff(bands, axis=1) < 1e-9).all(),
            "the bases agree among the data": max(inside.values()) < 1.5 * min(inside.values()),
            "the bases disagree far away": far["poly:5"] > 20 * far["rbf:9"],
            "only the intercept is left far from the bumps": np.isclose(
                far["rbf:9"], beliefs["rbf:9"][len(x)].sd[0]
            ),
            "the last frame is the sample's fit": np.allclose(
                beliefs["rbf:9"][len(x)].at(x)["function_sd"], fitted["function_sd"]
            ),
        },
    )


def _basis_control(models: list[str]) -> Control:
    return Control("Basis", models, lambda model: f"{_BASES[model]} ({model})", ordered=False)


def _priors(x: np.ndarray, quick: bool) -> Explorer:
    grid = np.linspace(x.min(), x.max(), 80)

    def draw(model: str, alpha: float) -> Figure:
        shapes = panel("input, x", (-1, 1), "basis function", (-1.1, 1.1))
        shapes.plot(grid, basis(model, x).features(grid[:, None]), color=GREY)
        shapes.set_title("The shapes, with the intercept", loc="left")
        drawn = bc.sample_prior(grid, model, weight_precision=alpha, draws=6, scale=False)
        curves = panel("input, x", (-1, 1), "curve", (-8, 8))
        curves.plot(grid, drawn.T, color=BAYES, alpha=0.7, linewidth=1.2)
        curves.set_title("Weighted sums, drawn from the prior", loc="left")
        return frame(
            f"""With {_BASES[model]}, each of the {basis(model, x).size} weights is drawn with sd
            {number(alpha**-0.5, 2)}, which is one over the root of α.""",
            image(shapes, f"The basis functions of {model}"),
            image(curves, f"Curves from the prior of {model} at α = {alpha:g}"),
        )

    hint = """The basis decides what kind of curve the prior expects. The precision α decides only how
        large it is."""
    alphas = Control("Prior precision α", [0.25, 4] if quick else [0.25, 1, 4, 16])
    return Explorer.of("Before any data", hint, draw, _basis_control(list(_BASES)), alphas)


def _arrivals(sample: Sample, beliefs: dict[str, dict[int, Belief]], counts: list[int]) -> Explorer:
    x, y = sample["x"], sample["y"]

    def draw(model: str, seen: int) -> Figure:
        belief = beliefs[model][seen]
        at, axes = belief.at(_GRID), panel("input, x", _LIMITS, "target", (-3.5, 3.5))
        band(axes, _GRID, at["mean"], at["function_sd"], BAYES, "95% for the curve", 0.18)
        drawn = axes.plot(_GRID, belief.curves(_GRID, 6), color=BAYES, alpha=0.7, linewidth=0.9)
        drawn[0].set_label("posterior draws")
        truth(axes, _GRID, np.sin(3 * _GRID))
        points(axes, x[:seen], y[:seen])
        middle, edge = belief.at(np.array([0.0, _LIMITS[1]]))["function_sd"]
        return frame(
            f"""After {counted(seen, "row")}, the curve's sd is {number(middle, 2)} at x = 0 and
            {number(edge, 2)} at x = {_LIMITS[1]:g}, which is beyond all the inputs.""",
            image(
                keyed(axes), f"Curves from the posterior of {model} after {counted(seen, 'row')}"
            ),
        )

    hint = """Each row gathers the curves together where it lands. With bumps its effect is mostly local.
        With all the rows in, switch the basis and compare the middle with the edges."""
    controls = _basis_control(list(beliefs)), Control("Rows seen", counts)
    return Explorer.of("As rows arrive", hint, draw, *controls)
