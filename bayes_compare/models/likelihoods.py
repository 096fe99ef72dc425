"""The specs that choose the shape of the noise."""

from ..errors import InputError, unknown

LIKELIHOODS = {
    "gaussian": "The default",
    "student": "Student's t, for data with outliers. Its degrees of freedom are inferred",
    "mixture:M": "M Gaussians that each follow the input, for a target with several branches",
}
MAX_BRANCHES = 10


def parse_likelihood(text: str) -> tuple[str, int]:
    """Its name, and the number of branches."""
    name, colon, count = text.partition(":")
    if name not in ("gaussian", "student", "mixture") or (colon and name != "mixture"):
        raise unknown("likelihood", text, LIKELIHOODS)
    if name == "mixture" and count not in map(str, range(2, MAX_BRANCHES + 1)):
        raise InputError(
            f"A mixture needs from 2 to {MAX_BRANCHES} branches, as in mixture:2, not {text!r}."
        )
    return name, int(count or 1)
