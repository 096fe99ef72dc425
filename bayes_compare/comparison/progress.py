"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(show: bool | None) -> Iterator[Callable[[int, int, str], None]]:
    """With None, show it only where someone is watching: a terminal or a notebook."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("", total=None)

    def update(done: int, steps: int, doing: str) -> None:
        bar.update(task, completed=done, total=steps, description=doing)
        if show and not live:
            console.out(f"[{done}/{steps}] {doing}", highlight=False)

    # A bar that nobody sees is never started, since Rich 13 prints an empty line even for a disabled one.
    with bar if live and show is not False else nullcontext():
        yield update
