"""The lessons' text, which is Markdown, as HTML.

`$…$` is LaTeX in a line, and a paragraph in `$$…$$` is a displayed equation. LaTeX becomes MathML,
which a browser typesets with no script or download.
"""

import re

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

# Punctuation after a formula is taken with it, or it could start the next line.
_FORMULA = re.compile(r"\$(?P<latex>[^$]+)\$(?P<stop>[.,;:?)]*)")
_FUNCTION = r'<mo lspace="0.1em" rspace="0.17em">\1</mo>'


def inline(text: str) -> Markup:
    """Text within a line, such as a caption."""
    return Markup(_MARKDOWN.renderInline(" ".join(text.split())))


def paragraphs(text: str) -> Markup:
    """Blank lines divide them. Indentation is that of the Python source, and means nothing."""
    pieces = re.split(r"\n\s*\n", text.strip())
    return Markup("\n").join(_paragraph(each.strip()) for each in pieces)


def _paragraph(text: str) -> Markup:
    if not text.startswith("$$"):
        return Markup("<p>{}</p>").format(inline(text))
    # MathML does not break lines, so equations set side by side are separate and can stack.
    pieces = [_mathml(each, "block") for each in text.strip("$").split(r"\qquad")]
    return Markup('<div class="equation">{}</div>').format(Markup().join(pieces))


def _formula_rule(state: StateInline, silent: bool) -> bool:
    """A rule of markdown-it that reads `$…$` at the present position."""
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        span = Markup('<span class="maths">{}{}</span>')
        html = span.format(_mathml(found["latex"], "inline"), found["stop"])
        state.push("html_inline", "", 0).content = str(html)
    state.pos = found.end()
    return True


def _mathml(latex: str, display: str) -> Markup:
    mathml = convert(" ".join(latex.split()), display=display)
    # MathML Core puts no space after a function's name, and would set "ln p" as "lnp".
    return Markup(re.sub(r"<m[io]>(ln|exp|sin|tanh)</m[io]>", _FUNCTION, mathml))


_MARKDOWN = MarkdownIt("commonmark", {"html": False})
_MARKDOWN.inline.ruler.before("escape", "formula", _formula_rule)
