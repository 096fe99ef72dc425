"""The sections that show the error bars themselves."""

from collections.abc import Iterator

from ..comparison.agreement import REACH
from ..comparison.verdict import AGREE
from ..data.text import fixed, number, percent
from ..fits.fitted import holds_kernel
from ..fits.plotting import ADJUSTED
from . import arviz_figures as az
from . import slices
from .blocks import Block, Figure, Table
from .scatter import against_observed, residuals, scatter_rows
from .view import View, holding

_IMPORTANCES = {
    "effect": "importance for the curve",
    "noise_effect": "importance for the noise",
    "precision": "prior precision",
}


def overview(view: View) -> Iterator[Block]:
    if (lead := view.analysis.lead) and not view.slices:
        yield Figure(
            [slices.about_the_mean(view, lead)],
            f"The rows, and the bands of {lead.method} for their mean and for a new row.",
        )
    elif lead:
        picture, caption = slices.overview(view)
        yield Figure([picture], caption)


def bands(view: View) -> Iterator[Block]:
    level, names = percent(view.level), view.record.data.schema.columns
    caption = (
        f"The dark band is the {level} interval for the curve itself. The light band adds the noise, "
        f"and should hold {level} of new measurements. Grey marks the stretches beyond the data."
    )
    if "group_sd" in view.analysis.table:
        caption += (
            " The curve is that of all groups together, and the light band is for a new group."
        )
    if view.record.data.censoring is not None and len(names) == 1:
        caption += " A triangle marks a limit, and points to the side where the value lies."
    if len(names) > 1:
        yield _relevance(view)
        caption += (
            " Each slice runs through the row nearest the inputs' medians, so the bands widen as it "
            f"leaves the mixes that the data contain.{ADJUSTED}"
        )
    for index, each in enumerate(view.slices):
        panels = [slices.panel(view, each, method) for method in each.curves]
        told = f"The same along {each.name}." if index else caption
        yield Figure(panels, told + holding(each.held))


def density(view: View) -> Iterator[Block]:
    fits = [
        name
        for name, fit in view.record.fits.items()
        if not fit.parts[0].model.likelihood.single_output and fit.conformity is None
    ]
    if fits:
        yield Figure(
            [slices.density(view, view.slices[0], name) for name in fits],
            "The predicted density of a new measurement: darker is likelier, on each input's own "
            "scale. Where it splits, "
            "the mean and the central interval describe a value that is seldom seen."
            + holding(view.slices[0].held),
        )


def _relevance(view: View) -> Table:
    table, names = view.analysis.input_table(), view.record.data.schema.columns
    table = table[table.index.isin([names[n].name for n in view.analysis.main_inputs[:12]])]
    caption = (
        f"The inputs that matter most. An importance is how far the fitted {view.target} moves, as a "
        "standard deviation, when one input is shuffled among the rows. It has no sign and is no "
        "coefficient: for the direction, see the figures. Correlated inputs can overstate each other."
    )
    if "noise_effect" in table:
        caption += " That for the noise is the same for the natural logarithm of the noise sd."
    if "precision" in table:
        caption += " A high prior precision means that the fit has switched that input off."
    return Table(
        ["input", *(_IMPORTANCES[each] for each in table)],
        [[str(name), *(number(each, 2) for each in row)] for name, row in table.iterrows()],
        caption,
    )


def predictions(view: View) -> Iterator[Block]:
    if len(view.record.data.schema.columns) == 1:
        return
    rows = scatter_rows(view.record)
    kind = "Held-out rows" if view.record.held_out else "Training rows, which flatter a fit"
    yield Figure(
        against_observed(rows, view.record.data.schema.target, view.colours),
        f"{kind}. Points should scatter evenly about the diagonal.",
    )
    yield Figure(
        residuals(rows, view.record.data.schema.target, view.colours),
        "Each error in units of its own error bar. About 19 in 20 should lie between the dotted "
        "lines all the way across. A fan means that the noise changes; a bend, that the curve is wrong.",
    )


def split(view: View) -> Iterator[Block]:
    table = view.analysis.table.loc[list(view.record.fits)]
    shared = ["noise", "group"] if "group_sd" in table else ["noise"]
    parts = [*shared, "function"]
    yield Table(
        [
            "method",
            *(f"{each} sd" for each in (*parts, "total")),
            *(f"{each} share" for each in shared),
        ],
        [
            [
                str(name),
                *(number(row[f"{each}_sd"]) for each in (*parts, "total")),
                *(f"{(row[f'{each}_sd'] / row.total_sd) ** 2:.1%}" for each in shared),
            ]
            for name, row in table.iterrows()
        ],
        f"Root mean squares over the training rows, in the units of {view.target}. "
        f"Total² = {' + '.join(f'{each}²' for each in parts)}, and a share is of that variance."
        + " The group sd is the spread between groups, which a row of a new group has too."
        * len(shared[1:]),
    )
    if not view.slices:
        return
    yield Figure(
        [
            slices.sd_lines(view.slices[0], each, view.colours)
            for each in ("function_sd", "total_sd")
        ],
        "Uncertainty about the curve should grow where rows are scarce. A line that stays low in a gap or "
        "beyond the data claims knowledge that no row supports." + holding(view.slices[0].held),
    )


def curve(view: View) -> Iterator[Block]:
    yield Figure(
        [
            az.forest(
                az.one_value(view.landmarks.trees, "function", row),
                view.level,
                view.colours,
                f"curve of {view.target}",
                label,
            )
            for row, label in enumerate(view.landmarks.labels)
        ],
        f"The curve's value without noise, with its {percent(view.level)} interval, at a few values "
        "of one input. Compare lengths within a panel: each has its own scale."
        + holding(view.landmarks.held),
    )
    table, reference = view.analysis.agreement, view.record.reference
    if table is None or reference is None:
        return
    ratios = ["function_sd_ratio", "noise_sd_ratio"]
    regions = list(table.index.unique("region"))
    header, cells = ["method"], []
    for region in regions:
        header += [f"function sd, {region}", f"noise sd, {region}", f"distance, {region}"]
    flagged = set()
    for index, method in enumerate(table.index.unique("method")):
        cells.append([method])
        for region in regions:
            row = table.loc[region].loc[method]
            for name in ratios:
                if not 1 / AGREE <= row[name] <= AGREE:
                    flagged.add((index, len(cells[-1])))
                cells[-1].append(f"×{number(row[name], 3 if row[name] >= 1 else 2)}")
            cells[-1].append(fixed(row.distance, 3))
    what = "posterior with the length scales held" if holds_kernel(reference) else "true posterior"
    yield Table(
        header,
        cells,
        f"Against the reference, {reference.method}: this model's {what}, which is only as "
        f"good as the model. Ratios off by more than {AGREE - 1:.0%} are marked. The distance is the "
        "most that the two disagree on any probability of the form P(target < t), averaged over "
        f"inputs. “Beyond” reaches {REACH:.0%} of an input's range past its ends.",
        frozenset(flagged),
    )
