"""Several fits as one: the modes of a network (4.57), or models weighted by evidence (1.53)."""

import re
from collections.abc import Sequence

import numpy as np

from .fit import Fit
from .fitted import Part


def mixed(fits: Sequence[Fit], shares: Sequence[float], noun: str) -> Fit:
    """The spread between the fits' means becomes part of the function variance.

    A warning that several fits give, up to its numbers, is given once. The mixture is trusted if
    three quarters of its weight is.
    """
    parts = [
        Part(share * part.share, part.model, part.posterior)
        for fit, share in zip(fits, shares, strict=True)
        for part in fit.parts
    ]
    alike: dict[str, list[str]] = {}
    for fit in sorted(fits, key=lambda fit: fit.trusted):
        for text in fit.warnings:
            alike.setdefault(re.sub(r"[\d.]+", "", text), []).append(text)
    warnings = [f"In {len(texts)} of {len(fits)} {noun}: {texts[0]}" for texts in alike.values()]
    if any(fit.conformity is not None for fit in fits):
        warnings.append(
            f"The intervals are not conformal: the {noun} were calibrated one by one, which does "
            "not calibrate their average. Use bc.Conformal(base=...) as the outermost method."
        )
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
        tuple(warnings),
        trusted=bool(np.dot(shares, [fit.trusted for fit in fits]) >= 0.75),
        diagnostics=diagnostics | {noun: float(len(fits))},
        fidelity=fits[0].fidelity if len(fidelities) == 1 else "approximate",
    )
