"""The look that all figures share, and figures as self-contained images."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ..data.text import number, wrapped
from ..errors import unknown
from ..fits.plotting import INK as INK
from ..inference.threads import one_thread
from ..methods import METHODS
from .blocks import Image

SIZE = (4.9, 3.2)
FORMATS = ("svg", "pdf", "png")

# Okabe and Ito's palette for the shipped methods, then Tol's: both are colour-blind safe.
_PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#444444"),
    *("#56B4E9", "#882255", "#999933", "#332288", "#44AA99", "#AA4499"),
)

_STYLE = {
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.formatter.limits": (-5, 8),
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "pdf.fonttype": 42,  # TrueType, as publishers ask.
    "svg.fonttype": "none",
    "svg.hashsalt": "bayes-compare",
    "text.parse_math": False,  # A column name may hold a dollar sign.
}


def colours(names: Iterable[str]) -> dict[str, str]:
    """A shipped method has the same colour in every report."""
    names, reserved = list(names), dict(zip(METHODS, _PALETTE, strict=False))
    taken = {reserved[name] for name in names if name in reserved}
    spare = cycle([each for each in (*_PALETTE[6:], *_PALETTE[:6]) if each not in taken])
    return {name: reserved.get(name) or next(spare) for name in names}


def require_format(figures: str) -> None:
    if figures not in FORMATS:
        raise unknown("format for figures", str(figures), FORMATS)


@contextmanager
def house_style(figures: str = "svg") -> Iterator[None]:
    """Within it, each `image` is made in this format too."""
    require_format(figures)
    style = _STYLE | {"savefig.format": figures}
    with plt.style.context(["default", style]), plt.ioff(), warnings.catch_warnings(), one_thread():
        # A browser draws an SVG's text, so there a glyph that matplotlib's font lacks does no harm.
        warnings.filterwarnings("ignore" if figures == "svg" else "once", "Glyph")
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")
        yield


def figure_format() -> str:
    """The one that `house_style` was given."""
    return str(plt.rcParams["savefig.format"])


def new_axes(xlabel: str, ylabel: str, title: str = "") -> Axes:
    axes = Figure(SIZE, layout="constrained").subplots()
    axes.set(xlabel=wrapped(xlabel, 48), ylabel=wrapped(ylabel, 36))
    axes.set_title(wrapped(title, 48), loc="left")
    return axes


def log_y(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    # A shorter span can hold only one of the ticks 1, 2 and 5.
    if high < 6 * low:
        axes.set_yscale("linear")
        return
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 1)))
    axes.yaxis.set_minor_formatter(NullFormatter())


def image(axes: Axes, alt: str, method: str = "") -> Image:
    """The axes' whole figure as an SVG data address. The figure is closed."""
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    if layout := figure.get_layout_engine():
        # Left to savefig, the layout would cost a whole drawing of the figure besides.
        layout.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    copies = {}
    if (kind := figure_format()) != "svg":
        figure.savefig(copy := io.BytesIO(), dpi=300)
        copies[kind] = copy.getvalue()
    plt.close(figure)
    source = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
    return Image(source, alt, method, copies)
