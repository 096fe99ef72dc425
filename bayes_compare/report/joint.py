"""The report for several targets: their correlation, and then each one's own sections."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..comparison.analysis import Analysis
from ..comparison.correlations import correlation_table, joint_findings
from ..comparison.record import JointRecord
from ..data.text import fixed, listed, percent, with_error
from ..fits.plotting import dashes
from ..models.correlation import pairs
from .blocks import Block, Figure, Section, Table, Text
from .drawing import house_style, image
from .exhibits import Page
from .page import opening, page, sections_of
from .slices import axes_along
from .view import View


def render(record: JointRecord, analyses: Sequence[Analysis], figures: str = "svg") -> Page:
    views = list(map(View, analyses))
    with house_style(figures):
        blocks = [block for view in views for block in opening(view)]
        own = list(_correlation(record, views))
        sections: list[Section] = [("correlation", "Correlation of the noise", own)] if own else []
        folded: list[Section] = []
        for n, view in enumerate(views, start=1):
            shown, others = sections_of(view)
            findings = [
                Text(f"{each.headline} {each.detail}", "", each.tone == "warning", each.commands)
                for each in view.findings
            ]
            for joined, found in (
                (sections, shown),
                (folded, [("findings", "Findings", findings), *others]),
            ):
                joined += [
                    (f"{anchor}-{n}", f"{view.target}: {title}", each)
                    for anchor, title, each in found
                ]
    first = record.records[0]
    return page(
        "report.html",
        sections,
        blocks,
        folded,
        target=listed(view.target for view in views),
        data=first.data,
        notes=record.notes,
        lead=None,
        findings=joint_findings(record, analyses),
        colours=views[0].colours,
    )


def _correlation(record: JointRecord, views: list[View]) -> Iterator[Block]:
    table, view = correlation_table(record), views[0]
    if table.empty:
        return
    yield Table(
        ["method", "targets", "correlation", "lowest", "highest"],
        [
            [
                method,
                f"{a}, {b}",
                with_error(row.correlation, row.sd),
                *(fixed(each, 2) for each in (row.lowest, row.highest)),
            ]
            for (method, a, b), row in table.iterrows()
        ],
        "Averaged over the rows, ± one sd, and its range over them.",
    )
    along, panels = view.slices[0], []
    x = view.record.data.scaling.inputs(along.inputs)
    tails = [(1 - view.level) / 2, (1 + view.level) / 2]
    curves = {
        name: (each.estimate(x), np.quantile(each.draws(x), tails, axis=0))
        for name, each in record.noise_correlations.items()
    }
    for a, b in pairs(len(views))[:10]:
        axes = axes_along(
            along, "correlation of the noise", f"{views[a].target} and {views[b].target}"
        )
        for index, (name, (estimate, band)) in enumerate(curves.items()):
            axes.fill_between(
                along.grid, *band[:, :, a, b], color=view.colours[name], alpha=0.15, lw=0
            )
            axes.plot(
                along.grid,
                estimate[:, a, b],
                color=view.colours[name],
                ls=dashes(index),
                label=name,
            )
        axes.axhline(0, color="k", lw=0.8, ls=":")
        axes.set_ylim(-1.02, 1.02)
        axes.legend()
        panels.append(
            image(
                axes,
                f"The correlation of {views[a].target} and {views[b].target} against {along.name}",
            )
        )
    yield Figure(
        panels,
        f"With a {percent(view.level)} band. It is flat unless the correlation was allowed to vary.",
    )
