"""The likelihoods, by the kind that each is saved under, and the specs that users type."""

from ...errors import unknown
from .base import Likelihood
from .binomial import Binomial
from .counts import NegativeBinomial, Poisson
from .gamma import Gamma
from .gaussian import Gaussian, KnownErrors
from .mixture import Mixture
from .student import Student

__all__ = [
    "LIKELIHOODS",
    "Likelihood",
    "likelihood_specs",
    "parse_likelihood",
    "register_likelihood",
]

LIKELIHOODS: dict[str, type[Likelihood]] = {}


def register_likelihood(likelihood: type[Likelihood]) -> None:
    LIKELIHOODS[likelihood.kind] = likelihood


register_likelihood(Gaussian)
register_likelihood(Student)
register_likelihood(Mixture)
register_likelihood(Poisson)
register_likelihood(NegativeBinomial)
register_likelihood(Binomial)
register_likelihood(Gamma)
register_likelihood(KnownErrors)


def likelihood_specs() -> dict[str, str]:
    """What users can type, and a description of each."""
    return {
        kind + each.argument: each.description
        for kind, each in LIKELIHOODS.items()
        if each.description
    }


def parse_likelihood(text: str) -> Likelihood:
    name, colon, argument = text.partition(":")
    found = LIKELIHOODS.get(name)
    if not found or not found.description or (colon and not found.argument):
        raise unknown("likelihood", text, likelihood_specs())
    return found.parse(argument)
