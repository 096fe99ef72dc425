"""How many worker processes a comparison gets, and which methods they may run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

from ..checks import registry
from ..data.dataset import Dataset
from ..external import External
from ..inference.threads import one_thread
from ..methods import Method, own_methods
from ..methods.contract import Builtin
from ..models.curves import CURVES
from ..models.curves.process import CHEAP_ROWS
from ..models.likelihoods import LIKELIHOODS
from ..selection.recipe import Recipe
from ..workers import Result, affordable_workers, can_send, with_spare_workers

# A fit holds a few copies of a design, which has up to some hundreds of columns.
_BYTES_A_ROW = 20_000


@dataclass(frozen=True)
class Sharing:
    """With no `workers`, everything runs in this process. The methods named in `local` always do."""

    workers: int
    local: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls,
        jobs: int | None,
        datasets: Sequence[Dataset],
        recipe: Recipe,
        entered: Sequence[Method | External],
        folds: int,
    ) -> "Sharing":
        """Unless the user states the `jobs`, only a run that outlasts a worker's start gets any. The user's
        own methods are then not sent away, since they may rely on this process's state."""
        if jobs is not None:
            return cls(jobs if jobs > 1 else 0)
        rows = sum(map(len, datasets))
        costly = recipe.multimodal or (recipe.curve in ("gp", "stack") and rows > CHEAP_ROWS)
        repays_workers = costly or any(each.compiles for each in own_methods(entered))
        workers = min(affordable_workers(_BYTES_A_ROW * rows), len(entered) * (folds + 1))
        if workers < 2 or not repays_workers or _is_extended() or not can_send(recipe):
            return cls(0)
        return cls(workers, frozenset(each.name for each in entered if not _is_shipped(each)))


def shared_out(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """The results of jobs that read a finished run, with the help of that run's workers."""
    with one_thread():
        return [job() for job in jobs] if _is_extended() else with_spare_workers(jobs)


def _is_extended() -> bool:
    """Whether the user has registered a curve, a likelihood or a check, which no worker would know."""
    tests = (test for each in registry.CHECKS for test in (each.of_model, each.of_fit) if test)
    registered = [*CURVES.values(), *LIKELIHOODS.values(), *tests]
    return not all(map(_is_ours, registered))


def _is_ours(defined: object) -> bool:
    return getattr(defined, "__module__", "").startswith("bayes_compare.")


def import_sampler() -> None:
    """For a worker, while the model is being chosen."""
    import_module("bayes_compare.inference.sampling.chains")


def _is_shipped(method: Method | External) -> bool:
    return isinstance(method, Builtin) and _is_ours(type(method))
