"""The formats of results.nc, and the state that lies between them and the objects."""

import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayes_compare as bc
from bayes_compare.data.dataset import Dataset, Scaling
from bayes_compare.models.likelihoods import LIKELIHOODS
from bayes_compare.storage import format1, format2, format3, records, results
from bayes_compare.storage.state import is_state
from helpers import TESTS, line

pytestmark = pytest.mark.stack

FORMAT_1, FORMAT_2, FORMAT_3 = (sorted(TESTS.glob(f"format-{n}/*.nc")) for n in (1, 2, 3))
NEW = pd.DataFrame({"dose": [0.5, 3.0, 6.5], "site": ["north", "south", "north"]})


def label(path):
    return f"{path.parent.name}/{path.stem}"


def opened(path):
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        return tree.load()


def states(value):
    """Every state within a value."""
    if is_state(value):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from states(each)


def assert_holds(found, expected):
    """`found` has all of `expected`. A state may have gained fields."""
    if isinstance(expected, dict):
        assert is_state(expected) or list(found) == list(expected)
        for name, each in expected.items():
            assert_holds(found[name], each)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    elif isinstance(expected, xr.Dataset):
        assert found.identical(expected)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("path", FORMAT_2 + FORMAT_3, ids=label)
def test_formats_2_and_3_open_for_good(path):
    result, expected = bc.load(path), pd.read_csv(path.with_suffix(".csv"))
    assert list(result.fits) == list(expected.method.unique())
    found = pd.concat(fit.predict(NEW, 0.8).to_dataframe() for fit in result.fits.values())
    columns = ["mean", "function_sd", "noise_sd", "total_sd", "lower", "upper"]
    np.testing.assert_allclose(found[columns], expected[columns], rtol=1e-6)
    assert result.findings()


@pytest.mark.parametrize("path", FORMAT_3, ids=label)
def test_format_3_keeps_the_findings(path):
    found = {
        method: [[each.code, each.severity, [*map(dict, each.remedies)]] for each in fit.checks]
        for method, fit in bc.load(path).fits.items()
    }
    assert found == json.loads(path.with_suffix(".json").read_text())


@pytest.mark.parametrize("path", FORMAT_1 + FORMAT_2, ids=label)
def test_earlier_warnings_and_trust_become_findings(path):
    state, result = (
        (format1 if path in FORMAT_1 else format2).read(opened(path)),
        results.read(path),
    )
    saved = [each["fit"] for each in states(state) if each["kind"] == "outcome" and each["fit"]]
    loaded = [fit for record in result.records for fit in record.fits.values()]
    assert [(list(each.warnings), each.trusted) for each in loaded] == [
        (each["warnings"], each["trusted"]) for each in saved
    ]


def test_advice_in_an_earlier_warning_becomes_a_remedy():
    (fit,) = bc.load(TESTS / "format-2/unstated.nc").fits.values()
    assert {"time": "row"} in fit.checks[0].remedies


def test_the_saved_files_cover_every_kind():
    found = {
        each["kind"] for path in FORMAT_2 + FORMAT_3 for each in states(format2.read(opened(path)))
    }
    curves = {"polynomial", "gaussian basis", "sigmoid basis", "network", "noise curve"}
    curves |= {"gaussian process", "equation", "terms"}
    likelihoods = {"known", *LIKELIHOODS}
    others = {"model", "prior", "mixture outputs", "dependence"}
    assert found >= {*records.KINDS, *others, *curves, *likelihoods}


@pytest.mark.parametrize("path", FORMAT_1 + FORMAT_2, ids=label)
def test_loading_and_saving_again_loses_nothing(path, tmp_path):
    state = format3.upgraded((format1 if path in FORMAT_1 else format2).read(opened(path)))
    (tmp_path / "again.nc").write_bytes(next(results.encoded(records.from_state(state))))
    assert_holds(format2.read(opened(tmp_path / "again.nc")), state)


@pytest.mark.parametrize("name", records.KINDS)
def test_every_attribute_is_saved(name):
    kind = records.KINDS[name]
    # A posterior's `dof` is another name for its `shape`.
    # The data's `labels` are columns that no fit uses, which serve only the checks while fitting.
    unsaved = {"dof", "labels"}
    # Only a finished run is saved as a record, and it has nothing missing.
    unsaved |= {"missing"} if name == "record" else set()
    assert {each.name for each in fields(kind.cls)} <= {*kind.names.values(), *unsaved}


def test_any_nested_state_survives_and_users_text_is_no_netcdf_name(tmp_path):
    shared = {"kind": "leaf", "values": np.arange(3.0), "none": np.empty((0, 2))}
    by_name = {"é/ ü": np.eye(2), "kind": 1.0, "array": "a", "same": {"mapping": shared}}
    state = {
        "kind": "sum",
        "values": np.array([True, False]),
        "terms": [shared, [{"kind": "leaf", "values": np.arange(5)}, shared, shared["values"]]],
        "by_name": by_name,
        "plain": [None, "é", np.inf, np.array(2.0), [], {}],
    }
    format2.to_tree(state).to_netcdf(tmp_path / "state.nc", engine="h5netcdf")
    tree = opened(tmp_path / "state.nc")
    found = format2.read(tree)
    assert_holds(found, state)
    assert found["terms"][0] is found["terms"][1][1] is found["by_name"]["same"]["mapping"]
    names = [f"{node.path}/{name}" for node in tree.subtree for name in node.data_vars]
    assert len(names) == 6
    assert all(name.isascii() for name in names)


def test_the_data_are_written_once_and_not_copied():
    record = bc.compare(*line(50), model="linear", methods="evidence,ml", folds=2)._record
    tree = format2.to_tree(records.to_state(record))
    (inputs,) = (node["inputs"] for node in tree.subtree if "inputs" in node.data_vars)
    assert np.shares_memory(inputs.values, record.data.inputs)
    loaded = records.from_state(format2.read(tree))
    assert loaded.data is loaded.scored is loaded.fits["ml"].data


@pytest.mark.parametrize("path", [TESTS / f"format-{n}/student.nc" for n in (1, 2)], ids=label)
def test_a_loaded_fit_ignores_a_change_in_how_data_are_scaled(path, monkeypatch):
    def predicted():
        return next(iter(bc.load(path).fits.values())).predict([1.0, 2.0])

    before = predicted()
    monkeypatch.setattr(Dataset.scaling, "func", lambda _: Scaling(np.ones(1), np.ones(1), 5, 7))
    assert predicted().identical(before)


def test_a_subset_of_loaded_data_has_its_own_scaling():
    data = bc.load(TESTS / "format-2/student.nc").fits["evidence"].data
    assert data.subset(np.arange(5)).scaling.target_shift == pytest.approx(data.target[:5].mean())


def edited(tmp_path, old, new):
    tree = opened(TESTS / "format-2/student.nc")
    assert old in tree.attrs["state"]
    tree.attrs["state"] = tree.attrs["state"].replace(old, new)
    tree.to_netcdf(tmp_path / "results.nc", engine="h5netcdf")
    return tmp_path


@pytest.mark.parametrize("kind", ["sigmoid basis", "student", "prior", "posterior", "record"])
def test_an_unknown_kind_asks_for_an_upgrade(kind, tmp_path):
    with pytest.raises(bc.InputError, match=r"'novel'.*Upgrade") as caught:
        bc.load(edited(tmp_path, f'"kind":"{kind}"', '"kind":"novel"'))
    assert "damaged" not in str(caught.value)


def test_an_unknown_field_asks_for_an_upgrade_only_if_it_is_in_use(tmp_path):
    head = '"kind":"posterior"'
    assert bc.load(edited(tmp_path, head, head + ',"novel":null')).fits
    with pytest.raises(bc.InputError, match=r"'novel'.*Upgrade"):
        bc.load(edited(tmp_path, head, head + ',"novel":2'))


def test_a_missing_field_is_damage(tmp_path):
    with pytest.raises(bc.InputError, match="damaged"):
        bc.load(edited(tmp_path, '"scaled":true,', ""))


def test_the_summary_keeps_its_own_format_number(tmp_path):
    bc.load(TESTS / "format-1/known.nc").save(tmp_path)
    assert opened(tmp_path / "results.nc").attrs["format"] == 3
    assert json.loads((tmp_path / "summary.json").read_text())["format"] == 1
