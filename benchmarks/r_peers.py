"""R's lme4 and nlme, as peers for mixed models. They are run only where Rscript has both."""

import io
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

_WALD = 'confint({}, method = "Wald")'
# By the shipped design's name without its number of groups: the peer, and its intervals for the table `d`.
PEERS = {
    "mixed-runs": (
        "nlme",
        "intervals(nlme(y ~ top/(1 + 10^(hill*(logec50 - log10(conc)))), d, top + hill + logec50 ~ 1, "
        'logec50 ~ 1|run, start = c(100, 1, 0)), which = "fixed")$fixed[, -2]',
    ),
    "mixed-split-plot": (
        "lmer",
        _WALD.format("lmer(y ~ variety + nitrogen + (1|block/variety), d)"),
    ),
    "mixed-crossed": ("lmer", _WALD.format("lmer(y ~ kind + (1|subject) + (1|item), d)")),
    "mixed-binomial": (
        "glmer",
        _WALD.format("glmer(cbind(y, size - y) ~ period + (1|herd), d, binomial)"),
    ),
    "mixed-rate": (
        "glmer",
        _WALD.format("glmer(y ~ age + offset(log(years)) + (1|clinic), d, poisson)"),
    ),
    "mixed-binary": ("glmer", _WALD.format("glmer(y ~ x + (1|subject), d, binomial)")),
}


@cache
def has_r() -> bool:
    return (
        bool(shutil.which("Rscript"))
        and subprocess.run(_command(""), capture_output=True).returncode == 0
    )


def run_r(code: str, table: pd.DataFrame | None = None) -> pd.DataFrame:
    """The data frame that the code ends in. It finds any table as `d`."""
    with tempfile.TemporaryDirectory() as folder:
        if table is not None:
            table.to_csv(Path(folder, "d.csv"), index=False)
            code = f'd <- read.csv("d.csv"); {code}'
        command = _command(f"write.csv({{{code}}}, row.names = FALSE)")
        printed = subprocess.run(
            command, cwd=folder, check=True, capture_output=True, text=True
        ).stdout
    return pd.read_csv(io.StringIO(printed))


def intervals(call: str, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """`lower` and `upper` by `set` and `term`, with R's names for the terms. A fit that fails has no rows."""
    one = (
        f"ends <- {call}; data.frame(set = d$set[1], term = rownames(ends), lower = ends[, 1], "
        "upper = ends[, 2])"
    )
    code = (
        f"do.call(rbind, lapply(split(d, d$set), function(d) tryCatch({{{one}}}, error = "
        "function(e) NULL)))"
    )
    return run_r(code, pd.concat(each.assign(set=n) for n, each in enumerate(tables)))


def r_name(term: str) -> str:
    return "(Intercept)" if term == "intercept" else term.replace("=", "")


def _command(code: str) -> list[str]:
    return ["Rscript", "-e", f"suppressMessages({{library(nlme); library(lme4)}}); {code}"]
