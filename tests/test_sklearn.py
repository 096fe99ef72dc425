"""The scikit-learn regressor."""

import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import bayes_compare as bc
from bayes_compare.sklearn import Regressor
from helpers import sites, wave

pytestmark = pytest.mark.stack


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "regressor", [Regressor(), Regressor("bootstrap:replicates=20", "linear", "constant")], ids=str
)
def test_check_estimator(regressor):
    results = check_estimator(regressor, on_fail=None)
    assert len(results) > 40
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []


def test_in_a_pipeline_and_a_search():
    x, y = wave(60)
    pipeline = make_pipeline(FunctionTransformer(np.log), Regressor(noise="constant"))
    search = GridSearchCV(pipeline, {"regressor__model": ["linear", "rbf:6"]}, cv=3).fit(
        np.exp(x)[:, None], y
    )
    expected = bc.fit(x, y, model="rbf:6", noise="constant").predict([0.0])
    np.testing.assert_allclose(
        search.best_estimator_.predict([[1.0]], return_std=True),
        [expected["mean"], expected.total_sd],
    )


def test_an_untrusted_fit_warns():
    x, y = wave(8)
    with pytest.warns(UserWarning, match="Do not trust"):
        Regressor("ml", "rbf:25").fit(x[:, None], y)


def test_a_data_frames_column_names_are_kept_and_change_no_number():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"dose": rng.uniform(0, 1, 40), "plot_id": np.arange(40)})
    y = 2 * x.dose + 0.1 * x.plot_id + rng.normal(0, 0.1, 40)
    named, plain = (Regressor(model="linear").fit(each, y) for each in (x, x.to_numpy()))
    assert list(named.fit_.coefficients().index) == ["intercept", "dose", "plot_id"]
    np.testing.assert_allclose(named.predict(x), plain.predict(x.to_numpy()))


def test_it_has_every_option_of_fit():
    options = set(inspect.signature(bc.fit).parameters) - {"x", "y", "summary_rows"}
    assert set(Regressor().get_params()) == options


def test_groups_logarithms_and_known_errors_give_what_fit_gives():
    x, y = sites()
    y, sds = np.exp(y / 3), np.linspace(0.1, 0.2, len(y))
    options = {"model": "~ x", "group": "site", "transform": "log"}
    found = clone(Regressor().set_params(**options)).fit(x, y, target_sd=sds * y).predict(x)
    np.testing.assert_allclose(found, bc.fit(x, y, target_sd=sds * y, **options).predict(x)["mean"])


def test_correlated_targets_are_predicted_side_by_side():
    x, y = wave(40)
    both = np.column_stack([y, 2 * x + np.random.default_rng(1).normal(size=40)])
    regressor = Regressor("ml", "linear", "constant", correlation="constant").fit(x[:, None], both)
    assert regressor.predict(x[:5, None]).shape == (5, 2)
