"""Keep the mean right on a log scale, whatever the shape of the residuals.

The mean of a target is exp(f + s²/2) only if its logarithm is Gaussian. Where the residuals are plainly
skewed, their own mean exponential takes the place of exp(s²/2) (Duan 1983).
"""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from ..checks.subject import Subject
from ..data.dataset import Dataset

# In standard errors of the skewness of Gaussian residuals.
_SKEWED = 2.5


def with_smearing(data: Dataset, subject: Subject) -> Dataset:
    """The rows, with any such correction in their transform. Limits leave no residuals to take it from."""
    likelihood, transform = subject.model.likelihood, data.transform
    if not (transform and transform.log_target and subject.optimum and likelihood.normal):
        return data
    if data.censoring is not None:
        return data
    found = subject.residuals
    standard = found.studentised - found.studentised.mean()
    skewness = np.mean(standard**3) / max(standard.std() ** 3, 1e-300)
    if abs(skewness) < _SKEWED * np.sqrt(6 / len(standard)):
        return data
    errors = standard * found.sds * data.scaling.target_scale
    smearing = logsumexp(errors) - np.log(len(errors)) - errors.mean() - errors.var() / 2
    changed = replace(data, transform=replace(transform, smearing=float(smearing)))
    return changed.with_scaling(data.scaling)
