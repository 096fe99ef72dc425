"""Parsing, differentiating and tracing an equation, none of which runs text as code."""

import math

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

import bayes_compare as bc
from bayes_compare.models.formulas.evaluation import Program, is_linear, limited
from bayes_compare.models.formulas.functions import FUNCTIONS
from bayes_compare.models.formulas.syntax import MAX_LENGTH, MAX_NESTING, Name, parse
from bayes_compare.models.formulas.tracing import traced
from helpers import decay, differences

pytestmark = pytest.mark.stack


def value(text, **values):
    expression = parse(text)
    return Program(expression).value(np, [values[each.text] for each in expression.names])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -9),
        ("2^-x", 0.125),
        ("2^x**2", 512),
        ("12/x/2", 2),
        ("1 - x - 1", -3),
        ("2*(1 + x)", 8),
        ("1.5e-1*x + .5", 0.95),
        ("2 × x − 1", 5),
        ("np.exp(0*x) + ln(1) + cos(pi)", 0),
        ("max(x, 4) + pow(x, 2)", 13),
    ],
)
def test_arithmetic_is_read_as_in_mathematics(text, expected):
    assert value(text, x=3.0) == pytest.approx(expected)


def test_names_can_be_keywords_greek_dotted_or_quoted():
    names = parse("lambda*λ + Sepal.Length + `dose (mg/l)` + K[`my state`]").names
    assert list(map(str, names)) == ["lambda", "λ", "Sepal.Length", "dose (mg/l)", "K[my state]"]


@pytest.mark.parametrize("name", [each for each in FUNCTIONS if each != "unary -"])
def test_each_function_has_the_derivative_of_its_finite_differences(name):
    pair = len(FUNCTIONS[name].partials) == 2
    text = (
        f"{name}(-a*b{', b*a + a' * pair} + 0.9)"
        if name.isidentifier()
        else f"(a + b) {name} (a*b)"
    )
    expression, at = parse(text), np.array([0.4, 0.7])
    program = Program(expression, expression.names)
    expected = differences(lambda point: program.value(np, list(point)), at)
    np.testing.assert_allclose(program.derivatives(np, list(at))[1], expected, rtol=1e-6)


@pytest.mark.parametrize(
    "text", ["d/(1 + (x/e)^b)", "d + b/(1 + (e/x)^b)", "d/(1 + exp((e - log(x))*b))"]
)
def test_derivatives_at_a_dose_of_zero_are_their_limits(text):
    expression, values = parse(text), {"d": 2.0, "e": 1.5, "b": 0.8, "x": np.array([0.0, 1e-14])}
    program = Program(expression, [Name(each) for each in "deb"])
    _, partials = program.derivatives(np, [values[each.text] for each in expression.names])
    for each in partials:
        at_zero, nearby = limited(np, each + np.zeros(2))
        assert at_zero == pytest.approx(nearby, abs=1e-8)


def test_linear_parameters_are_recognised():
    expression = parse("a*exp(-k*x) + c/(1 + x) + a*b")
    assert is_linear(expression, [Name("a"), Name("c")])
    assert not is_linear(expression, [Name("a"), Name("b")])
    assert not is_linear(expression, [Name("k")])


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("y = a*exp(-k t)", 13, "operator is missing"),
        ("y = 2t", 5, "operator is missing"),
        ("y = a*(t + b", 12, "closing bracket"),
        ("y = a*t + ", 10, "is needed"),
        ("y = 1,5*a*t", 5, "decimals with a point"),
        ("y = a*t²", 7, "x^2"),
        ("y = a(t + 1)", 4, "a*(...)"),
        ("y = exp(a, t)", 4, "one argument"),
        ("y == a*t", 3, "is needed"),
    ],
)
def test_a_syntax_error_shows_its_place(text, place, words):
    with pytest.raises(bc.InputError) as error:
        bc.Equation(text)
    assert words in str(error.value)
    assert f"\n  {text.strip()}\n  {' ' * min(place, len(text.strip()))}^" in str(error.value)


@pytest.mark.parametrize("form", ["y = a*t + {}", "y ~ t + {}", "y ~ t + I({})", "y ~ t + {{{}}}"])
@pytest.mark.parametrize("code", ["open('{}', 'w')", "__import__('os').mkdir('{}')"])
def test_text_is_never_run(tmp_path, form, code):
    with pytest.raises(bc.InputError):
        bc.fit(*decay(), model=form.format(code.format(tmp_path / "ran")))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "a*t" + "+t" * MAX_LENGTH,
        "(" * (MAX_NESTING + 1) + "a*t" + ")" * (MAX_NESTING + 1),
        "-" * 500 + "a*t",
        "a" + "^t" * 500,
        "~ " + "*".join(f"x{n}" for n in range(40)),
        "~ (" + "+".join(f"x{n}" for n in range(30)) + ")^9",
        "~ " + "(" * 900 + "t" + ")" * 900,
    ],
    ids=range(7),
)
def test_length_nesting_and_interactions_have_limits(text):
    with pytest.raises(bc.InputError, match=r"limit|nested over|too many"):
        bc.fit(*decay(), model=text)


@given(st.text("at1.e +-*/^()[]`,=~", max_size=12))
def test_any_text_is_parsed_or_refused(text):
    try:
        assert bc.Equation(text).expression.steps
    except bc.InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a, b: a - (b - x) / (a * x) - -(x**2),
        lambda x, a, b: (-a) ** 2 * (x**b) ** a + 2 ** (-x) + (-2.5) * b,
        lambda x, a, b: a / np.sqrt(2 * np.pi) * np.exp(-np.square(np.asarray(x) - 1) / 2) ** b,
        lambda x, a, b: np.float64(2) * np.maximum(x, a) + abs(b - x) + scipy.special.erfc(b * x),
        lambda x, a, b: a * np.exp(np.asarray(x) * b),
    ],
)
def test_a_traced_function_has_the_values_of_the_function(function):
    text, names = traced(function, ["dose (mg)"])
    x = np.array([0.5, 1.0, 3.0])
    assert names == ["a", "b"]
    np.testing.assert_allclose(value(text, a=1.3, b=0.6, **{"dose (mg)": x}), function(x, 1.3, 0.6))


def test_a_function_takes_several_columns_by_position_or_by_name():
    def unpacked(x, k):
        first, second = x
        return k * first / second

    for function in (unpacked, lambda x, k: k * x[0] / x["v"]):
        assert traced(function, ["k", "v"]) == ("k_*k/v", ["k_"])
    assert traced(lambda v, k: k * v, ["k", "v"]) == ("k_*v", ["k_"])


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x, a: math.exp(a * x), "plain number"),
        (lambda x, a: a * np.asarray(x, dtype=float), "plain number"),
        (lambda x, a: a if x > 1 else 0, "branches"),
        (lambda x, a: np.where(x > a, 1, 0), "branches"),
        (lambda x, a: np.interp(x, [0, 1], [0, a]), "np.interp"),
        (lambda x, a: scipy.special.j0(a * x), "calls j0"),
        (lambda x, a: a * x - np.mean(x), "np.mean"),
        (lambda x, a: a * x + np.arange(20), "an array"),
        (lambda x, *p: p[0] * x, "each parameter by name"),
    ],
)
def test_a_function_that_cannot_be_traced_says_why(function, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit(*decay(), model=function)
