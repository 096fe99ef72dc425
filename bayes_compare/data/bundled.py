"""The data sets that ship with the package."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Bundled:
    name: str
    target: str
    description: str
    credit: str

    @property
    def path(self) -> Path:
        return Path(__file__).parent / "sets" / f"{self.name}.csv"


BUNDLED = {
    entry.name: entry
    for entry in (
        Bundled(
            "motorcycle",
            "acceleration_g",
            "Head acceleration after a simulated crash, 133 rows",
            "B. W. Silverman (1985), Journal of the Royal Statistical Society B 47, 1-52",
        ),
        Bundled(
            "olympic-marathon",
            "pace_min_per_km",
            "Men's winning marathon pace, 1896-2012, 27 rows",
            "Public race results, as used in N. D. Lawrence's lecture Bayesian Regression (2013)",
        ),
    )
}
