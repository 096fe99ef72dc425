"""Several fits as one: the modes of a network (4.57), or models weighted by evidence (1.53)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..findings import Finding, caution, gravest_first
from .fit import Fit
from .fitted import Part


def mixed(fits: Sequence[Fit], shares: Sequence[float], noun: str) -> Fit:
    """The spread between the fits' means becomes part of the function variance.

    A finding that several fits share is given once. The mixture is trusted if
    three quarters of its weight is.
    """
    parts = [
        Part(share * part.share, part.model, part.posterior)
        for fit, share in zip(fits, shares, strict=True)
        for part in fit.parts
    ]
    trusted = np.dot(shares, [fit.trusted for fit in fits]) >= 0.75
    checks = _merged(fits, noun, bool(trusted))
    if any(fit.conformity is not None for fit in fits):
        message = (
            f"The intervals are not conformal: the {noun} were calibrated one by one, which does "
            "not calibrate their average. Use bc.Conformal(base=...) as the outermost method."
        )
        checks.append(caution("not-conformal", message))
    shared = [name for name in fits[0].diagnostics if all(name in fit.diagnostics for fit in fits)]
    combine = {
        "r_hat": np.max,
        "effective_draws": np.min,
        "divergences": np.sum,
        "compile_seconds": np.sum,
    }
    diagnostics = {
        name: float(combine.get(name, np.median)([fit.diagnostics[name] for fit in fits]))  # type: ignore[operator]
        for name in shared
    }
    fidelities = {fit.fidelity for fit in fits}
    return Fit(
        fits[0].data,
        tuple(parts),
        tuple(checks),
        diagnostics=diagnostics | {noun: float(len(fits))},
        fidelity=fits[0].fidelity if len(fidelities) == 1 else "approximate",
    )


def _merged(fits: Sequence[Fit], noun: str, trusted: bool) -> list[Finding]:
    """The gravest finding of each code, with how many fits have one. A user's method gives all its
    warnings one code, so those are told apart by their text."""
    alike: dict[str, list[Finding]] = {}
    for fit in fits:
        own = {each.text if each.code == "method" else each.code: each for each in fit.checks[::-1]}
        for key, finding in reversed(own.items()):
            alike.setdefault(key, []).append(finding)
    merged = []
    for findings in alike.values():
        first = gravest_first(findings)[0]
        message = f"In {len(findings)} of {len(fits)} {noun}: {first.message}"
        merged.append(
            replace(first, message=message, severity="caution" if trusted else first.severity)
        )
    return merged
