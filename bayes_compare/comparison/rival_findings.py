"""Which of several rival models to prefer, in one sentence."""

from collections.abc import Sequence

import numpy as np

from ..data.text import fixed, listed, with_error
from .record import Rival
from .verdict import NEGLIGIBLE, Statement

# A model this far above the least AICc has considerably less support (Burnham and Anderson 2002).
_CLEAR_AICC = 4.0


def compared(rivals: Sequence[Rival]) -> list[Rival]:
    """Those that share a measure: a held-out score or, if nothing was held out, AICc."""
    scored = [each for each in rivals if np.isfinite(each.log_density)]
    found = scored or [each for each in rivals if np.isfinite(each.aicc)]
    return found if len(found) > 1 else []


def contenders(rivals: Sequence[Rival]) -> list[Rival]:
    """Those that are not clearly worse than another. Either measure can show that, unless the other one
    speaks against it. The first rival has the best held-out score, if any has one."""
    if not (fitted := compared(rivals)):
        return []
    least = min(fitted, key=lambda each: np.nan_to_num(each.aicc, nan=np.inf))

    def is_worse(rival: Rival) -> bool:
        by_aicc = rival.aicc - least.aicc > _CLEAR_AICC and not _trails(least)
        return by_aicc or (_trails(rival) and not rival.aicc < fitted[0].aicc)

    return [each for each in fitted if not is_worse(each)]


def _trails(rival: Rival) -> bool:
    return -rival.difference > max(2 * rival.difference_se, NEGLIGIBLE)


def preferred(rivals: Sequence[Rival]) -> Rival:
    """Of the contenders, the simplest that is trusted, if any is. Without any, the first model."""
    return min(
        contenders(rivals) or rivals[:1], key=lambda each: (not each.trusted, each.parameters)
    )


def rival_statement(rivals: Sequence[Rival]) -> Statement:
    good, best = contenders(rivals), preferred(rivals)
    if not good:
        detail = (
            f"That takes held-out scores, or an AICc for each. These results are for {best.model}."
        )
        return Statement("The rival models could not be compared.", detail, "warning")
    worse = [each for each in compared(rivals) if each not in good]
    if len(good) == 1:
        headline = f"The model {best.model} fits best."
    else:
        simplest = all(best.parameters < each.parameters for each in good if each is not best)
        choice = f", so prefer the simpler, {best.model}" if simplest else ""
        headline = f"The models {listed(each.model for each in good)} fit equally well{choice}."
    details = [_behind(each, best) for each in worse[:2]]
    if left := [each.model for each in rivals if each not in compared(rivals)]:
        details.append(f"There is no score to compare for {listed(left)}.")
    if not best.trusted:
        details.append(f"Even so, the fit of {best.model} is not trusted.")
    return Statement(headline, " ".join(details), pinned=True)


def _behind(rival: Rival, best: Rival) -> str:
    gaps = []
    if _trails(rival):
        gap = with_error(-rival.difference, rival.difference_se)
        gaps.append(f"{gap} behind the best in held-out log density per row")
    if rival.aicc > best.aicc:
        gaps.append(f"{fixed(rival.aicc - best.aicc, 1)} higher in AICc")
    return f"The model {rival.model} is {listed(gaps) if gaps else 'worse'}."
