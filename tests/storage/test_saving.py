import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayes_compare as bc
from helpers import TESTS, wave


def test_load_then_predict_equals_predict_before_saving(comparison, saved):
    loaded, new = bc.load(saved), np.linspace(-4, 4, 7)
    assert list(loaded.fits) == list(comparison.fits)
    for name, fit in comparison.fits.items():
        assert loaded.fits[name].predict(new).identical(fit.predict(new))
        assert loaded.fits[name].warnings == fit.warnings
    pd.testing.assert_frame_equal(loaded.table(), comparison.table())
    assert loaded.findings() == comparison.findings()
    assert loaded._record.settings == comparison._record.settings


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("model", ["rbf:6", "tanh:6", "average"])
@pytest.mark.parametrize("noise", ["constant", "rbf:3"])
def test_every_kind_of_model_survives_saving(model, noise, tmp_path):
    x = np.random.default_rng(0).standard_normal((40, 2))
    result = bc.compare(
        x,
        wave(40)[1] + x[:, 0],
        model=model,
        noise=noise,
        methods="bootstrap:combine=bumping",
        folds=0,
    )
    result.save(tmp_path)
    (before,), (after,) = result.fits.values(), bc.load(tmp_path).fits.values()
    assert after.predict(x).identical(before.predict(x))


def test_summary_is_strict_json_with_the_promised_keys(comparison, saved):
    summary = json.loads((saved / "summary.json").read_text(), parse_constant=pytest.fail)
    head = {"format": 1, "rows": 60, "inputs": ["x"], "model": "poly:5", "noise": "constant"}
    assert summary.items() >= head.items()
    entry = summary["methods"]["evidence"]
    assert (entry["status"], entry["warnings"]) == ("ok", [])
    for name in ("noise_sd", "log_density", "coverage", "rmse", "seconds"):
        assert entry[name] == comparison.table()[name]["evidence"]


def test_predictions_file_holds_the_held_out_rows(comparison, saved):
    table = pd.read_csv(saved / "predictions.csv")
    assert ",".join(table) == "method,row,mean,function_sd,noise_sd,total_sd,lower,upper"
    rows = table[table.method == "hmc"]
    assert list(rows.row) == list(range(60))
    np.testing.assert_allclose(rows.upper, comparison.held_out["hmc"].upper)


def test_files_that_are_not_readable_results_get_a_clear_message(saved, tmp_path):
    path, whole = tmp_path / "results.nc", (saved / "results.nc").read_bytes()
    for content in (b"", b"a,b\n1,2\n", whole[: len(whole) // 2]):
        path.write_bytes(content)
        with pytest.raises(bc.InputError, match="damaged, cut short or not a results file"):
            bc.load(tmp_path)
    for attrs, message in [
        ({}, "did not write it"),
        ({"product": "bayes-compare", "format": 99}, "Upgrade"),
    ]:
        xr.Dataset(attrs=attrs).to_netcdf(path, engine="h5netcdf")
        with pytest.raises(bc.InputError, match=message):
            bc.load(tmp_path)


@pytest.mark.parametrize("name", ["basis", "network"])
def test_format_1_opens_for_good(name):
    """These files are never rewritten. The predictions were made before they were saved."""
    folder = TESTS / "format-1"
    result, expected = bc.load(folder / f"{name}.nc"), pd.read_csv(folder / f"{name}.csv")
    assert list(result.fits) == list(expected.method.unique())
    for method, rows in expected.groupby("method"):
        found = result.fits[method].predict(rows).to_dataframe()
        np.testing.assert_allclose(found.iloc[:, :6], rows[found.columns[:6]], rtol=1e-6)
    assert result.held_out["evidence"].sizes["row"] == 40
    assert "Left out id" in result.to_html()


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("name", ["student", "known", "mixture", "joint"])
def test_format_1_with_an_extension_opens_for_good(name):
    folder = TESTS / "format-1"
    result, table = bc.load(folder / f"{name}.nc"), pd.read_csv(folder / "extensions.csv")
    expected = table[table.file == name].iloc[:, 2:]
    found = pd.concat(fit.predict([-1, 0.5, 3]).to_dataframe() for fit in result.fits.values())
    np.testing.assert_allclose(found[expected.columns], expected, rtol=1e-6)
    assert 'id="findings"' in result.to_html()


def test_format_1_keeps_units_and_missing_codes_for_good():
    fit = bc.load(TESTS / "format-1/units.nc").fits["ml"]
    with pytest.warns(bc.DataWarning, match="dose is missing"):
        found = fit.predict([-999, 3])["mean"]
    np.testing.assert_allclose(found, [np.nan, 6.1])  # The mean of the rows, at their mean dose.
    with pytest.raises(bc.InputError, match="is in mg"):
        fit.predict(["3 g"])
    with pytest.raises(bc.InputError, match="is in s"):
        fit.log_density([3], ["6 ms"])
