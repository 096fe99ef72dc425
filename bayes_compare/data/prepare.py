"""Turn a user's training table into a Dataset for each target."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .censoring import without_signs
from .choice import Choice
from .dataset import MIN_ROWS, Dataset
from .known import RowValues, row_cells, sd_values
from .labels import labels_of
from .limits import MAX_TARGETS, require_table_size
from .notes import Note
from .outcomes import as_zero_and_one
from .reading.cells import Cells
from .reading.summaries import about_summaries, summary_rows
from .schema import Schema
from .structure import Read, Stated
from .table import Reading, Table, as_table, matching
from .text import counted, listed


def prepare(x: Any, y: Any, scaled: bool = True) -> Dataset:
    """For one target."""
    return prepare_each(*paired(x, y, 1), scaled=scaled)[0]


def prepare_table(table: Table, target: str, *columns: Sequence[str], **options: Any) -> Dataset:
    """For one target, which the table holds too."""
    return prepare_targets(table, [target], *columns, **options)[0]


def prepare_targets(
    table: Table,
    targets: Sequence[str],
    inputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    *,
    target_sd: str | None = None,
    **options: Any,
) -> list[Dataset]:
    chosen = chosen_columns(table, targets, inputs, ignore, categories, target_sd)
    return prepare_each(table, **chosen, **options)


def chosen_columns(
    table: Table,
    targets: Sequence[str],
    inputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    target_sd: str | None = None,
) -> dict[str, Any]:
    """Arguments for `prepare_each`, from the columns as the user names them."""
    targets, inputs, ignore, categories, known = (
        [*dict.fromkeys(map(table.find, each))]
        for each in (targets, inputs, ignore, categories, [target_sd] if target_sd else [])
    )
    if twice := [name for name in targets if name in (*inputs, *known)]:
        raise InputError(f"The target {twice[0]!r} cannot also be an input or an sd.")
    names = [name for name in inputs or table.names if name not in {*targets, *ignore, *known}]
    return {
        "targets": [Cells(table, name) for name in targets],
        "names": names,
        "asked": bool(inputs),
        "categories": categories,
        "target_sd": Cells(table, known[0]) if known else None,
    }


def paired(x: Any, y: Any, count: int | None = None) -> tuple[Table, list[Cells]]:
    """Inputs and targets given apart, as in Python. `count` is how many targets there must be."""
    table, targets = as_table(x), as_table(y, "y")
    if len(targets.names) != (count or len(targets.names) or 1):
        raise InputError(
            f"The target must be {counted(count or 1, 'column')}, not {len(targets.names)}."
        )
    if len(table) != len(targets):
        raise InputError(
            f"The inputs have {len(table):,} rows, but the target has {len(targets):,}."
        )
    table.require_same_index(targets, "the target")
    return table, [Cells(targets, name) for name in targets.names]


def without_summaries(
    table: Table, targets: list[Cells], choice: str | None
) -> tuple[Table, list[Cells]]:
    """What `paired` gives, with any rows that summarise the others emptied. `choice` is `keep` or `skip`."""
    target, reading = targets[0], Reading(summary_rows=choice)
    if not (table.indexed or table.named) or table.all_inputs:
        return table, targets
    name = f"{target.name} (the target)"
    both = table.frame.assign(**{name: target.raw.to_numpy()})
    if not len(rows := summary_rows(replace(table, frame=both, reading=reading), name)):
        return table, targets
    skipped = np.isin(np.arange(len(table)), rows)

    def emptied(own: Table) -> Table:
        return replace(
            own, frame=own.frame.mask(np.broadcast_to(skipped[:, None], own.frame.shape))
        )

    note, without = about_summaries(table, rows), emptied(target.table)
    table = replace(emptied(table), notes=(*table.notes, note), skipped=tuple(rows))
    return table, [Cells(without, each.name) for each in targets]


def in_order(targets: list[Cells], names: list[str]) -> list[Cells]:
    """Several targets are matched by name if they have those names, and otherwise by position."""
    given = {each.name: each for each in targets}
    found = [matching(name, given) for name in names]
    if len(names) > 1 and any(found) and not all(found):
        raise InputError(f"The targets must be {listed(names)}, not {listed(given)}.")
    return [given[name] for name in found if name] or targets


def dropped(table: Table, missing: dict[str, Array]) -> list[str]:
    """A note on the rows that lack a value in any of these columns."""
    is_data = ~np.isin(np.arange(len(table)), table.skipped) if table.skipped else True
    missing = {name: each & is_data for name, each in missing.items()}
    rows = np.flatnonzero(np.any(list(missing.values()), axis=0))
    names = [f"{name} ({each.sum():,})" for name, each in missing.items() if each.any()]
    if not len(rows):
        return []
    count = counted(len(rows), "row")
    return [
        table.note(f"Dropped {count} with a missing value, in {listed(names)}: {{rows}}.", rows)
    ]


def prepare_each(
    table: Table,
    targets: Sequence[Cells],
    names: Sequence[str] | None = None,
    asked: bool = False,
    categories: Sequence[str] = (),
    *,
    scaled: bool = True,
    target_sd: Any = None,
    input_sd: Mapping[str, Any] | float | None = None,
    trials: Any = None,
    weights: Any = None,
    stated: bool = False,
    structure: Stated | None = None,
) -> list[Dataset]:
    """A Dataset for each target, all with the same rows and inputs.

    stated: the model names the columns that are `asked` for, so none of them can be left out, and the
        first level of a category is the one that the user would expect.
    """
    known, by_row = (
        row_cells(target_sd, table, "target_sd"),
        RowValues(table, trials, weights, input_sd),
    )
    names = table.names if names is None else names
    if not asked:
        beside = [*by_row.columns, *([known.name] if known and known.table is table else [])]
        names = [each for each in names if each not in beside]
    if not isinstance(scaled, bool | np.bool_):
        raise InputError(f"scale must be True or False, not {scaled!r}.")
    if len(targets) > MAX_TARGETS:
        raise InputError(f"There are {len(targets)} targets, and the limit is {MAX_TARGETS}.")
    if layout := structure and structure.read(table):
        names = _beside(layout, targets, names, asked, stated)
    for each in targets:
        _require_apart(each, table, names)
    targets, sides = zip(*(without_signs(as_zero_and_one(each)) for each in targets), strict=True)
    needed = {each.name: _target_values(each) for each in targets}
    sds = None if known is None else sd_values(known, *(each.unit for each in targets))
    if known is not None and not known.unit and any(each.stored_as_fractions for each in targets):
        raise InputError(
            f"The target is formatted as a percentage and {known.name!r} is not, so its errors could "
            "be fractions or percentages. Format it as a percentage too."
        )
    missing = {name: np.isnan(each) for name, each in needed.items()}
    if known is not None and sds is not None:
        missing[known.name] = np.isnan(sds)
    missing |= by_row.missing | (layout.missing if layout else {})
    usable = ~np.any(list(missing.values()), axis=0)
    if usable.sum() < MIN_ROWS:
        raise InputError(
            f"Too few rows: {usable.sum()} have a value of {listed(map(repr, missing))}, and an "
            f"error bar needs at least {MIN_ROWS}."
        )
    wanted = asked or table.all_inputs or len(names) == 1
    choice = Choice([Cells(table, name) for name in names], usable, wanted, categories)
    left_out = [f"{name} ({reason})" for name, reason in choice.left_out.items()]
    remarks = [_about_left_out(left_out, choice.left_out.values())] if left_out else []
    if stated and asked and left_out:
        raise InputError(
            f"The model uses {listed(left_out)}, which cannot be an input. Take it out of the model, "
            "or write its value in its place."
        )
    if not choice.values and not (stated and asked):
        raise InputError(
            " ".join([f"There is no input to predict {targets[0].name!r} from.", *remarks])
        )
    chosen, rows = choice.columns(stated), np.flatnonzero(choice.rows)
    columns = tuple(column for column, _ in chosen)
    shared, particulars = by_row.at(
        rows,
        Schema(
            columns,
            "",
            tuple(table.names),
            table.named,
            target_sd=known.name if known else "",
            missing=tuple(table.reading.missing),
        ),
    )
    require_table_size(len(table), len(shared.names), "With its categories encoded, the table")
    inputs, found = shared.encode([values for _, values in chosen], len(rows)), []
    read = [*targets, *(choice.cells[each.name] for each in columns), *by_row.cells]
    if layout and layout.time and layout.time.name not in choice.values:
        read.append(layout.time)
    own = layout.structure(rows, shared, inputs) if layout else None
    read += layout.group_columns if layout else []
    notes = (
        *table.notes,
        *dict.fromkeys(note for each in read for note in each.notes),
        *remarks,
        *dropped(table, choice.missing | missing),
    )
    labels = labels_of(table, [*choice.values, *missing])
    for target, side in zip(targets, sides, strict=True):
        schema = replace(
            shared, target=target.name, target_convention=target.convention, target_unit=target.unit
        )
        found.append(
            Dataset(
                schema,
                inputs,
                needed[target.name][rows],
                rows,
                len(table),
                scaled,
                notes,
                None if sds is None else sds[rows],
                structure=own,
                censoring=side[rows] if side is not None and side[rows].any() else None,
                labels=labels,
                **particulars,
            )
        )
        found[-1].require_fittable()
    return found


def _about_left_out(named: Sequence[str], reasons: Iterable[str]) -> Note:
    unnamed = f"Left out {counted(len(named), 'column')}: {'; '.join(dict.fromkeys(reasons))}."
    return Note(f"Left out {listed(named)}.", unnamed)


def _beside(
    layout: Read, targets: Sequence[Cells], names: Sequence[str], asked: bool, stated: bool
) -> list[str]:
    """The columns that may be inputs. A group is none, unless the formula that was `stated` uses it."""
    for each in filter(None, (*layout.group_columns, layout.time)):
        if any(target.table is each.table and target.name == each.name for target in targets):
            raise InputError(f"The target {each.name!r} cannot also be the group or the time.")
    if stated and asked:
        return list(names)
    groups = [each.name for each in layout.group_columns]
    if asked and (both := [each for each in groups if each in names]):
        raise group_as_input(both[0])
    return [each for each in names if each not in groups]


def group_as_input(name: str) -> InputError:
    return InputError(
        f"{name!r} is the group, so each of its levels has an offset already. Leave it out of the "
        "inputs and of the model's other terms, or out of the groups."
    )


def _require_apart(target: Cells, table: Table, inputs: Sequence[str]) -> None:
    if target.table.named and target.name in inputs and table.frame[target.name].equals(target.raw):
        raise InputError(f"The target {target.name!r} is also among the inputs. Drop it from them.")


def _target_values(target: Cells) -> Array:
    if target.kind != "number":
        example = str(target.raw[target.present()].iloc[0])[:40]
        kind = "dates" if target.kind == "date" else "text"
        raise InputError(
            f"The target {target.name!r} holds {kind}, such as {example!r}. It must be numbers."
        )
    values, copied = target.numbers(), target.copied()
    if copied.any():
        target.notes.append(
            f"A merged cell of {target.name!r} is one measurement, so it counts in its first row only."
        )
    return np.where(copied, np.nan, values) if copied.any() else values
