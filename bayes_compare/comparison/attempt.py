"""One method on one problem. Whatever it does, the other methods' results must survive."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError
from ..external import External
from ..external.running import predict
from ..findings import Finding, fault, has_fault
from ..fits.fit import Fit
from ..fits.fitted import holds_kernel, integrates_kernel
from ..fits.transformed import predictor_of
from ..inference.threads import one_thread
from ..methods import Exact, Method
from ..selection.problem import Problem
from .scores import score_output


@dataclass(frozen=True, eq=False)
class Attempt:
    """`doubt` says why the fit is not trusted, and `error` why there is none."""

    fit: Fit | None = None
    scores: Any = None
    doubt: Finding | None = None
    error: str = ""
    seconds: float = 0.0
    compile_seconds: float = 0.0

    @property
    def reason(self) -> str:
        """Why it failed or is not trusted, if either is so."""
        return self.doubt.text if self.doubt else self.error


def attempt(method: Method, problem: Problem, score: Callable[[Fit], Any] | None = None) -> Attempt:
    return attempted(lambda: problem.solve(method), score)


def attempted(solve: Callable[[], Fit], score: Callable[[Fit], Any] | None) -> Attempt:
    with one_thread():
        started = time.perf_counter()
        try:
            fit = solve()
            seconds = time.perf_counter() - started
            scores = score and score(fit)
            if not np.isfinite(predictor_of(fit).moments(fit.data.inputs[:20])["total_sd"]).all():
                raise FloatingPointError("its error bars are not finite")
        except Exception as error:
            return Attempt(error=reason(error), seconds=time.perf_counter() - started)
    doubt = fit.checks[0] if has_fault(fit.checks) else None
    return Attempt(fit, scores, doubt, "", seconds, fit.diagnostics.get("compile_seconds", 0.0))


def external_attempt(
    method: External,
    train: Dataset,
    test: Dataset,
    level: float,
    counts: bool,
    rng: np.random.Generator,
) -> Attempt:
    """It has scores and no fit. Its time includes predicting, which cannot be told from fitting."""
    with one_thread():
        started = time.perf_counter()
        try:
            output, doubt = predict(method, train, test, level, rng)
            seconds = time.perf_counter() - started
            scores = score_output(output, test, level, counts)
            return Attempt(None, scores, fault("method", doubt) if doubt else None, "", seconds)
        except Exception as error:
            return Attempt(error=reason(error), seconds=time.perf_counter() - started)


def reason(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def reference(problem: Problem, fits: Iterable[Fit | None]) -> Fit | None:
    """Quadrature where it applies, whether or not it was asked for; else a converged sampler.
    A sampler that fitted several targets together knows more than quadrature on one."""
    # A method that can fit only constant noise may have solved another problem.
    same = [fit for fit in fits if fit and not (problem.steady and fit.noise == "constant")]
    found = sorted(same, key=lambda fit: (not fit.joint, fit.fidelity != "exact"))
    settled = any(
        fit.fidelity == "exact"
        or (not has_fault(fit.checks) and fit.fidelity == "sampled" and integrates_kernel(fit))
        for fit in found
    )
    if all(model.conjugate for model in problem.choice.models) and not settled:
        found.insert(sum(fit.joint for fit in found), attempt(Exact(), problem).fit)  # type: ignore[arg-type]
    # Quadrature holds a Gaussian process's length scales, which a sampler may not.
    found.sort(key=lambda fit: bool(fit and holds_kernel(fit)))
    return next(
        (
            fit
            for fit in found
            if fit and not has_fault(fit.checks) and fit.fidelity != "approximate"
        ),
        None,
    )
