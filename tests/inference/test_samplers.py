"""The samplers beside a user's own PyMC code, and when the density fails."""

import inspect
import os

import numpy as np
import pymc as pm
import pytest

import bayes_compare as bc
from bayes_compare.inference.sampling import compilation, samplers
from helpers import run_python, wave

pytestmark = [pytest.mark.slow, pytest.mark.stack]

NEW = np.array([-2.5, 0.0, 1.0, 3.6])


def fitted(method="hmc:form=joint"):
    return bc.fit(*wave(18), method, "rbf:8", "constant")


IN_ANOTHER_PROCESS = f"""
import bayes_compare as bc
from helpers import wave



{inspect.getsource(fitted)}
"""


@pytest.mark.parametrize("sampler", ["nuts", "classic"])
def test_a_users_open_model_is_left_alone(sampler, monkeypatch):
    monkeypatch.setattr(compilation, "_compiled", {})
    method = bc.HMC(form="joint", sampler=sampler, draws=50, retry=False)
    with pm.Model("theirs") as model:
        pm.Normal("position")
        inside = fitted(method)
        assert pm.modelcontext(None) is model
    assert list(model.named_vars) == ["theirs::position"]
    assert inside.predict(NEW).equals(fitted(method).predict(NEW))


def test_single_precision_gives_the_same_answer_and_stays_set():
    methods = [
        f"hmc:form=joint:sampler={each}:draws=50:retry=false" for each in ("nuts", "classic")
    ]
    *found, setting = run_python(
        f"{IN_ANOTHER_PROCESS}import pytensor\n"
        f"for each in {methods}: print(*fitted(each).predict({NEW.tolist()}).total_sd.values)\n"
        "print(pytensor.config.floatX, pytensor.config.warn_float64)",
        PYTENSOR_FLAGS=f"{os.environ.get('PYTENSOR_FLAGS', '')},floatX=float32,warn_float64=raise",
    )
    assert setting == "float32 raise"
    expected = [fitted(each).predict(NEW).total_sd for each in methods]
    np.testing.assert_allclose(np.loadtxt(found), expected, rtol=1e-10)


FAILING_DENSITIES = """
import itertools
import numpy as np
from bayes_compare.inference.sampling import density as module

def failing_after(count):
    calls = itertools.count()
    return lambda at: (-float(at @ at) / 2, -at) if next(calls) < count else 1 / 0

for density in (failing_after(500), lambda at: (np.nan, at), failing_after(0)):
    module.log_density = lambda *_: density
    try:
        fitted()
    except ArithmeticError as error:
        print(type(error).__name__)
"""


def test_a_failing_density_raises_and_python_exits_cleanly():
    expected = ["ZeroDivisionError", "FloatingPointError", "ZeroDivisionError"]
    assert run_python(IN_ANOTHER_PROCESS + FAILING_DENSITIES) == expected


def test_an_overflow_along_a_trajectory_is_not_shown(recwarn):
    def density(at):
        return -float(at @ at) / 2 - 1 / np.exp(np.float64(1e4)), -at

    trace = samplers.nuts(density, 2, samplers.Run(2, 200, 50, 0.8, 5, 0))
    assert trace.positions.std() == pytest.approx(1, abs=0.2)
    assert not recwarn.list


def test_fresh_and_kept_code_give_the_same_draws(tmp_path):
    code = (
        "import bayes_compare as bc; from helpers import wave\n"
        "print(bc.fit(*wave(30), 'hmc:draws=40:retry=false', noise='constant').predict([3]).total_sd.item())"
    )
    folders = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}
    fresh, kept = (run_python(code, **folders) for _ in range(2))
    assert list(tmp_path.rglob("*.nbc"))
    assert fresh == kept


def test_models_that_differ_only_in_their_numbers_are_compiled_once():
    fitted("hmc:form=joint:draws=10:retry=false")
    before = len(compilation._compiled)
    bc.fit(*wave(25, seed=1), "hmc:form=joint:draws=10:retry=false", "rbf:8", "constant")
    assert len(compilation._compiled) == before
