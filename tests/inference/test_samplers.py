"""The samplers beside a user's own PyMC code, when the density fails, and when libraries change."""

import inspect
import os
import sys
from types import SimpleNamespace

import numpy as np
import nutpie
import pymc as pm
import pytest

import bayes_compare as bc
from bayes_compare.inference.sampling import pymc_density, samplers
from bayes_compare.inference.sampling.target import Target
from helpers import assert_within_monte_carlo_error, run_python, wave

pytestmark = [pytest.mark.slow, pytest.mark.stack]

NEW = np.array([-2.5, 0.0, 1.0, 3.6])


def fitted(method="hmc:form=joint"):
    """That form has no written-out density, so PyTensor compiles it."""
    return bc.fit(*wave(18), method, "rbf:8", "constant")


IN_ANOTHER_PROCESS = f"""
import bayes_compare as bc
from helpers import assert_within_monte_carlo_error, wave

{inspect.getsource(fitted)}
"""


@pytest.mark.parametrize("sampler", ["nuts", "classic"])
def test_a_users_open_model_is_left_alone(sampler, monkeypatch):
    monkeypatch.setattr(pymc_density, "_compiled", {})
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
from bayes_compare.inference.sampling import pymc_density

def failing_after(count):
    calls = itertools.count()
    return lambda at: (-float(at @ at) / 2, -at) if next(calls) < count else 1 / 0

for density in (failing_after(500), lambda at: (np.nan, at), failing_after(0)):
    pymc_density.log_density = lambda target: density
    try:
        fitted()
    except ArithmeticError as error:
        print(type(error).__name__)
"""


def test_a_failing_density_raises_and_python_exits_cleanly():
    expected = ["ZeroDivisionError", "FloatingPointError", "ZeroDivisionError"]
    assert run_python(IN_ANOTHER_PROCESS + FAILING_DENSITIES) == expected


def test_the_fast_route_is_taken(monkeypatch):
    fitted()
    monkeypatch.delattr(pm, "sample")
    assert fitted().trusted
    _, function = next(each for key, each in pymc_density._compiled.items() if "_joint" in str(key))
    assert pymc_density._unwrapped(function, np.zeros(11))[0] is not function


def change_pytensor(monkeypatch, **private):
    """Each compiled function keeps its public call, and has only these other attributes."""

    def compiled(target, compile=pymc_density._compile):
        model, function = compile(target)

        def public(position):
            return function(position)

        vars(public).update(private)
        return model, public

    monkeypatch.setattr(pymc_density, "_compiled", {})
    monkeypatch.setattr(pymc_density, "_compile", compiled)


def change_nutpie(monkeypatch, **options):
    sample = nutpie.sample
    monkeypatch.setattr(nutpie, "sample", lambda model, **given: sample(model, **given | options))


CHANGES = {
    "no jit_fn": change_pytensor,
    "another jit_fn": lambda patch: change_pytensor(
        patch, vm=SimpleNamespace(jit_fn=lambda at: (-at @ at * 8, -16 * at)), input_storage=[]
    ),
    "no compiled_pyfunc": lambda patch: patch.setitem(sys.modules, "nutpie.compiled_pyfunc", None),
    "an unknown keyword": lambda patch: change_nutpie(patch, return_raw=True),
    "no get_arrow_trace": lambda patch: change_nutpie(patch, return_raw_trace=False),
    "a trace of another length": lambda patch: change_nutpie(patch, tune=20),
    "no thread state": lambda patch: patch.setattr(
        samplers, "ctypes", SimpleNamespace(pythonapi=object())
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_answer_holds_when_a_private_interface_changes(change, monkeypatch):
    CHANGES[change](monkeypatch)
    fit = fitted()
    assert fit.trusted, fit.warnings
    assert_within_monte_carlo_error(fit, fitted("exact"))


def test_an_overflow_along_a_trajectory_is_not_shown(recwarn):
    def density(at):
        return -float(at @ at) / 2 - 1 / np.exp(np.float64(1e4)), -at

    trace = samplers.nuts(Target.written_out(density, 2), 2, 200, 50, 0.8, 0, 5)
    assert trace.positions.std() == pytest.approx(1, abs=0.2)
    assert not recwarn.list
