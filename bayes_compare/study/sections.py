"""The conclusion of any comparison study: its answer, its claims, and the record behind them."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ..data.text import listed, percent
from ..report.blocks import Block, Table, Text
from .advice import advice
from .contract import ADVICE, Claim, Conclusion, Tables
from .plan import Plan
from .problems import problem
from .summary import JUDGED, covers, least_coverage, summarise
from .tally import in_words, tally
from .verdicts import every
from .wording import setting_names, share

# A bias of the noise sd, and a share of the true curve covered, that would account for low coverage.
_NOISE_TOO_LOW, _CURVE_MISSED = -0.05, 0.8


def conclude(tables: Tables, plan: Plan, descriptions: Mapping[str, str]) -> Conclusion:
    fits, level = tables["fits"], plan.level
    summary = summarise(fits, level)
    table = advice(summary, fits, level)
    sections: dict[str, list[Block]] = {
        ADVICE: [table] if table.rows else [],
        "Coverage by method": [counts] if (counts := tally(summary)).rows else [],
        **{
            f"Problem: {name}": list(problem(rows, descriptions[str(name)], level))
            for name, rows in summary.groupby("problem", sort=False)
        },
        "Failed and untrusted fits": list(_failures(fits)),
        "Settings": [_settings(plan, summary)],
    }
    return Conclusion(
        _answer(summary, fits, level), list(_claims(summary, level)), sections, summary
    )


def _answer(summary: pd.DataFrame, fits: pd.DataFrame, level: float) -> list[str]:
    answer = filter(None, (in_words(summary, score, level) for score in JUDGED))
    tried = fits[fits.status != "inapplicable"].status
    return [
        *answer,
        f"Of {len(tried):,} fits, {sum(tried == 'failed'):,} failed and "
        f"{sum(tried == 'untrusted'):,} marked themselves as not to be trusted.",
    ]


def _claims(summary: pd.DataFrame, level: float) -> Iterator[Claim]:
    named = summary.assign(setting=setting_names(summary))
    for (name, method), rows in named.groupby(["problem", "method"], sort=False):
        verdicts = [covers(row, level) for _, row in rows.iterrows()]
        whole = rows[rows.fits == rows.replicates].sort_values("coverage")
        short = rows[[each is False for each in verdicts]].sort_values("coverage")
        partial = (
            f"It applies to {row.fits} of the {row.replicates} data sets with {row.setting}."
            for _, row in rows[rows.fits < rows.replicates].iterrows()
        )
        worst = (
            f"{share(whole.iloc[0], 'coverage')}%{' at worst' * (len(rows) > 1)}"
            if len(whole)
            else "–"
        )
        yield Claim(
            f"{name}: the intervals of {method} cover at least {percent(least_coverage(level))} of new "
            "targets in every setting",
            percent(level),
            worst if whole.coverage.notna().any() else "–",
            every(verdicts),
            _why_short(short.iloc[0]) if len(short) else " ".join(partial),
        )


def _why_short(row: pd.Series) -> str:
    """What else was measured in that setting, if it would account for the shortfall."""
    if row.failed:
        return f"With {row.setting}, {round(row.failed * row.fits)} of its {row.fits} fits failed."
    causes = {
        f"its noise sd is {-row.noise_bias:.0%} too low": row.noise_bias < _NOISE_TOO_LOW,
        f"its band holds only {row.function_coverage:.0%} of the true curve": row.function_coverage
        < _CURVE_MISSED,
    }
    found = [text for text, present in causes.items() if present]
    return f"With {row.setting}, {listed(found)}." if found else ""


def _failures(fits: pd.DataFrame) -> Iterator[Block]:
    faulty = fits[fits.status.isin(["failed", "untrusted"])]
    kinds = faulty.message.str.replace(r"[\d.,]+(e[-+]\d+)?", "", regex=True).str[:28]
    for (method, status, _), rows in faulty.groupby(["method", "status", kinds]):
        verb = "failed" if status == "failed" else "not trusted"
        yield Text(
            f"{len(rows):,} {verb}. For example: {rows.message.iloc[0]}",
            str(method),
            warning=status == "failed",
        )


def _settings(plan: Plan, summary: pd.DataFrame) -> Table:
    rows = []
    for entry in plan.problems:
        own, used = summary[summary.problem == entry.label], plan.settings_of(entry)
        grid = (", ".join(map(str, own[name].unique())) for name in ("size", "model", "noise"))
        prior = used.prior.replace(",", ", ") or "default"
        rows.append(
            [entry.label, str(used.replicates), *grid, used.likelihood, used.transform, prior]
        )
    return Table(
        ["problem", "data sets", "rows", "models", "noise", "likelihood", "transform", "prior"],
        rows,
        f"Methods: {', '.join(summary.method.unique())}. Level: {percent(plan.level)}. Seed: {plan.seed}. "
        f"Scaling: {'on' if plan.scale else 'off'}. Splits of one table share rows, so their errors say "
        "nothing about other tables.",
        prose=True,
    )
