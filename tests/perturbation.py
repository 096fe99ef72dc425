"""A pytest plugin that finds tests whose outcome rests on rounding, or on one random stream.

    pytest -p perturbation --jitter      # inputs and targets move in their last digits
    pytest -p perturbation --reseed 1    # every method gets other random numbers

A test should pass under both, with these exceptions. One that compares two processes fails, since only this
one is changed. So does one that needs its rows to the last digit, under --jitter; and one about a lesson's or
a study's own seeded data, under --reseed.
"""

import zlib
from functools import cached_property
from types import SimpleNamespace

import numpy as np

_RELATIVE_JITTER = 1e-14


def pytest_addoption(parser):
    parser.addoption("--jitter", action="store_true", help="Perturb the rows' last digits.")
    parser.addoption("--reseed", type=int, default=0, help="Shift every random stream.")


def pytest_sessionstart(session):
    # Only now has conftest.py set the number of BLAS threads.
    from bayes_compare import arrays
    from bayes_compare.data.dataset import Dataset

    if session.config.getoption("jitter"):
        for name, values in (("x", _jittered_inputs), ("y", _jittered_target)):
            setattr(Dataset, name, cached_property(values))
            getattr(Dataset, name).__set_name__(Dataset, name)
    if salt := session.config.getoption("reseed"):
        arrays.zlib = SimpleNamespace(crc32=lambda name: zlib.crc32(name, salt))


def _jittered(values):
    """Zero stays zero and equal values stay equal, as they do on any processor."""
    return values * (1 + _RELATIVE_JITTER * np.sin(1e4 * np.frexp(values)[0]))


def _jittered_inputs(data):
    return data.scaling.inputs(_jittered(data.modelled.inputs))


def _jittered_target(data):
    return _jittered((data.modelled.target - data.scaling.target_shift) / data.scaling.target_scale)
