"""An option of the wrong kind is named, and a fit's warnings reach a script."""

import warnings

import pytest

import bayes_compare as bc
from helpers import line, sites, wave


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda fit: bc.fit(*sites(), group="site", group_slopes=True), "group_slopes"),
        (lambda fit: bc.compare(*line(12), noise=0.1), "noise"),
        (lambda fit: bc.fit(*line(12), likelihood=None), "likelihood"),
        (lambda fit: bc.fit(*line(12), summary_rows="drop"), "summary_rows"),
        (lambda fit: fit.plot("x"), "ax"),
        (lambda fit: fit.area(1, 2, at=3), "at"),
        (lambda fit: fit.invert(5, at=[3]), "at"),
        (lambda fit: fit.slope([1], input=0), "input"),
        (lambda fit: fit.derive(2), "expression"),
        (lambda fit: fit.suggest(ranges=(0, 10)), "ranges"),
        (lambda fit: fit.suggest(ranges={"x": 10}), "ranges"),
    ],
)
def test_an_option_of_the_wrong_kind_is_named(call, name):
    with pytest.raises(bc.InputError, match=f"^{name} must be"):
        call(bc.fit(*line(12), model="~ x"))


def test_each_warning_of_a_fit_is_raised_at_the_callers_line():
    with pytest.warns(bc.FitWarning) as caught:
        fit = bc.fit(*wave(8), "ml", "rbf:25")
    first, *others = (str(each.message) for each in caught)
    assert not fit.trusted
    assert (first, *others) == (
        f"Do not trust these error bars. {fit.warnings[0]}",
        *fit.warnings[1:],
    )
    assert {each.filename for each in caught} == {__file__}


def test_a_sound_fit_raises_none():
    with warnings.catch_warnings():
        warnings.simplefilter("error", bc.FitWarning)
        assert bc.fit(*line(40), model="~ x").trusted
