"""The lessons' text as HTML.

Blank lines divide paragraphs. `$…$` is LaTeX in a line, and a paragraph in `$$…$$` is a displayed
equation. Backticks mark code, `**` bold, and `[text](page)` a link. LaTeX becomes MathML, which a
browser typesets with no script or download.
"""

import re

from latex2mathml.converter import convert
from markupsafe import Markup, escape

# Punctuation after a formula is taken with it, or it could start the next line.
_SPAN = re.compile(
    r"\$(?P<maths>[^$]+)\$(?P<stop>[.,;:?)]*)|`(?P<code>[^`]+)`|\*\*(?P<bold>[^*]+)\*\*"
    r"|\[(?P<text>[^\]]+)\]\((?P<page>[\w.-]+)\)"
)


def inline(text: str) -> Markup:
    text, pieces, done = " ".join(text.split()), [], 0
    for span in _SPAN.finditer(text):
        pieces += [escape(text[done : span.start()]), _span(span)]
        done = span.end()
    return Markup().join([*pieces, escape(text[done:])])


def paragraphs(text: str) -> Markup:
    return Markup("\n").join(
        _paragraph(each.strip()) for each in re.split(r"\n\s*\n", text.strip())
    )


def _paragraph(text: str) -> Markup:
    if not text.startswith("$$"):
        return Markup("<p>{}</p>").format(inline(text))
    # MathML does not break lines, so equations set side by side are separate and can stack.
    pieces = [_maths(each, "block") for each in text.strip("$").split(r"\qquad")]
    return Markup('<div class="equation">{}</div>').format(Markup().join(pieces))


def _span(span: re.Match[str]) -> Markup:
    if span["maths"]:
        maths = _maths(span["maths"], "inline")
        return Markup('<span class="maths">{}{}</span>').format(maths, span["stop"])
    if span["code"]:
        return Markup("<code>{}</code>").format(span["code"])
    if span["bold"]:
        return Markup("<strong>{}</strong>").format(inline(span["bold"]))
    return Markup('<a href="{}">{}</a>').format(span["page"], span["text"])


def _maths(latex: str, display: str) -> Markup:
    mathml = convert(" ".join(latex.split()), display=display)
    # MathML Core puts no space after a function's name, and would set "ln p" as "lnp".
    return Markup(re.sub(r"<m[io]>(ln|exp|sin|tanh)</m[io]>", _FUNCTION, mathml))


_FUNCTION = r'<mo lspace="0.1em" rspace="0.17em">\1</mo>'
