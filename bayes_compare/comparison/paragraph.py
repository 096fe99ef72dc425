"""A paragraph for the methods section of a paper."""

from ..data.text import listed, percent
from ..fits.fit import Fit
from ..fits.transformed import predictor_of
from ..models.noise import POWER, PROPORTION
from .analysis import Analysis
from .answer import default_method, quotes
from .record import Record

# By a method's keyword: what its intervals are.
_INTERVALS = {
    "evidence": "credible intervals from the evidence framework (Laplace's approximation; MacKay 1992)",
    "map": "credible intervals from a Gaussian at the mode, with the hyperparameters integrated out",
    "bootstrap": "bootstrap confidence intervals",
    "hmc": "credible intervals from Hamiltonian Monte Carlo in PyMC",
    "ml": "Wald confidence intervals from maximum likelihood",
    "exact": "credible intervals from the exact posterior, by quadrature",
    "variational": "credible intervals from variational inference in PyMC",
}
_NOISES = {
    "constant": "of constant variance",
    POWER: "whose standard deviation is a power of the mean",
    PROPORTION: "whose variance is that of a proportion",
}


def methods_paragraph(analysis: Analysis) -> str:
    """Empty if every method failed."""
    record, settings = analysis.record, analysis.record.settings
    if (default := default_method(analysis)) is None:
        return ""
    fit, used = record.fits[default], [each.method for each in quotes(analysis)] or [default]
    kinds = (_INTERVALS.get(each.partition(":")[0], f"those of the method {each}") for each in used)
    # An equation is for the target itself, and terms such as log(y) ~ x name the logarithm.
    curve = fit.parts[0].model.mean
    named = curve.equation or (curve.stated and fit.model.startswith("log("))
    logged = "the logarithm of " * (fit.data.log_target and not named)
    sentences = [
        f"We modelled {logged}{fit.data.schema.target} ({len(fit.data):,} rows) {_curve(fit)}, "
        f"{_scatter(fit)}.",
        *_dependence(fit),
        *_choices(record),
        f"Intervals are {percent(settings.level)} {listed(dict.fromkeys(kinds))}.",
        *_tests(analysis, default),
        f"The analysis used bayes-compare {record.versions.get('bayes-compare', '')}{_pymc(record, used)}, "
        f"with the seed {settings.seed}.",
    ]
    return " ".join(sentences)


def _curve(fit: Fit) -> str:
    curve, inputs = (
        fit.parts[0].model.mean,
        [each.name for each in fit.data.modelled.schema.columns],
    )
    if curve.equation:
        return f"by the equation {curve.equation.text}"
    if curve.stated:
        return f"by the terms {fit.model}"
    if curve.nonparametric and fit.model != "stack":
        return (
            f"as a Gaussian process in {listed(inputs)} (a linear trend plus a Matérn 5/2 kernel)"
        )
    unshrunk = " and unshrunk coefficients" * bool(predictor_of(fit).terms()[0])
    return f"with the model {fit.model} in {listed(inputs)}{unshrunk}"


def _scatter(fit: Fit) -> str:
    likelihood = fit.parts[0].model.likelihood
    if likelihood.own_scatter:
        name = likelihood.name.replace("poisson", "Poisson")
        return f"with a {name} likelihood and a {likelihood.link.name} link"
    family = {"gaussian": "Gaussian", "student": "Student's t"}.get(
        likelihood.name, likelihood.name
    )
    by_terms = f"whose logarithm of the standard deviation follows {fit.noise}"
    kind = _NOISES.get(
        fit.noise, by_terms if "~" in fit.noise else "whose variance changes with the inputs"
    )
    return f"with {family} noise {kind}{' on the log scale' * fit.data.log_target}"


def _dependence(fit: Fit) -> list[str]:
    data, dependence, found = fit.data, fit.parts[0].model.dependence, []
    if data.structure and dependence and dependence.terms:
        groupings = data.structure.groupings
        terms = (
            f"{groupings[each.grouping].name}{f' on {each.parameter}' * bool(each.parameter)}"
            for each in dependence.terms
        )
        found.append(f"There were Gaussian random effects of {listed(dict.fromkeys(terms))}.")
    if data.structure and dependence and dependence.serial:
        found.append(f"The noise was a first-order autoregression in {data.structure.time}.")
    if data.censoring is not None:
        found.append("Censored values were fitted as bounds.")
    if data.weights is not None:
        found.append(f"Rows were weighted by {data.schema.weights}.")
    if fit.parts[0].model.likelihood.known_errors:
        found.append("Known measurement errors were allowed for.")
    return found


def _choices(record: Record) -> list[str]:
    recipe, found = record.recipe(), []
    chosen = {
        "the likelihood": recipe.chooses_likelihood,
        "the form of the noise": recipe.noise == "auto"
        and not (recipe.is_textbook or recipe.distribution.own_scatter),
        "any dependence between rows": recipe.chooses_dependence,
    }
    if names := [name for name, is_open in chosen.items() if is_open]:
        found.append(f"We let the data choose {listed(names)}.")
    if record.rivals:
        found.append(
            f"The model was one of {len(record.rivals)} that were compared on the same rows."
        )
    return found


def _tests(analysis: Analysis, method: str) -> list[str]:
    record, found = analysis.record, []
    if method in record.held_out and record.scored:
        found.append(
            f"The prediction intervals contained {analysis.table.coverage[method]:.1%} of "
            f"{len(record.scored):,} held-out rows."
        )
    if simulation := record.simulation:
        known = simulation.by_quantity
        shares = [
            known[each.quantity][each.method].coverage
            for each in quotes(analysis)
            if each.method in known.get(each.quantity, ())
        ]
        if shares:
            span = " to ".join(dict.fromkeys(f"{each:.1%}" for each in (min(shares), max(shares))))
            found.append(
                f"In {simulation.sets:,} data sets simulated from the fitted model on the same design, the "
                f"quoted intervals contained the truth {span} of the time."
            )
    return found


def _pymc(record: Record, methods: list[str]) -> str:
    sampled = any(each.startswith(("hmc", "variational")) for each in methods)
    return f" and PyMC {record.versions['pymc']}" if sampled and "pymc" in record.versions else ""
