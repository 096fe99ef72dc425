"""Terms as in R, such as `~ dose*site + log(age)` (Wilkinson and Rogers 1973).

formulaic multiplies the terms out. It would read each function's call as Python, where ^ binds less tightly
than + and µ becomes another letter. So it gets a placeholder for each, and the equations' parser reads them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ...errors import InputError, unknown
from .base import Columns, Formula, LeftSide, split
from .factors import Factor
from .syntax import parse, syntax_error

# Limits on the operators, and on the products that multiplying them out can take.
_MOST_OPERATORS, _MOST_PRODUCTS = 300, 20_000
# What opens and closes a function's call, and the quoted text in which brackets do not count.
_BRACKETS = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*"|(?P<call>(?<![\w.])[^\W\d][\w.]*\()|[()]""")
# Placeholders are characters of Unicode's private area, from this one on.
_FIRST_PLACEHOLDER = 0xF0000
_ARITHMETIC = "Put arithmetic inside I(), as in I(2*x)."

# The intercept has no factors.
Term = tuple[Factor, ...]


@dataclass(frozen=True)
class Terms(Formula):
    text: str

    def __post_init__(self) -> None:
        self.expanded(["."])

    @property
    def left(self) -> LeftSide:
        return split(self.text, "~")[0]

    def expanded(self, offered: Sequence[str]) -> tuple[Term, ...]:
        """Each term, lowest order first. A full stop stands for all the `offered` columns."""
        return _expanded(self.text, tuple(offered))

    def columns(self, offered: Sequence[str]) -> Columns:
        factors = [factor for term in self.expanded(offered) for factor in term]
        names = [name for each in factors for name in parse(each.text).names]
        for name in names:
            if str(name) not in offered:
                raise InputError(
                    f"{unknown('column', str(name), offered)} Terms after ~ take only columns. For an "
                    "equation with parameters of your own, write = in place of ~."
                )
        if not names:
            raise InputError("The terms must use at least one column, as in ~ x.")
        categories = (each.column for each in factors if each.category)
        return Columns(tuple(dict.fromkeys(map(str, names))), tuple(filter(None, categories)))

    def without(self, column: str) -> "Terms | None":
        start = split(self.text, "~")[1]
        pieces = [each.strip() for each in self.text[start:].split("+")]
        kept = [each for each in pieces if each not in (column, f"`{column}`")]
        if not kept:
            return None
        found = self if kept == pieces else Terms(f"{self.text[:start]} {' + '.join(kept)}")
        used = (
            str(name)
            for term in found.expanded(["."])
            for each in term
            for name in parse(each.text).names
        )
        return None if column in used else found

    def __str__(self) -> str:
        return self.text


@lru_cache(maxsize=64)
def _expanded(text: str, offered: tuple[str, ...]) -> tuple[Term, ...]:
    # It takes a fifth of a second to import.
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    start = split(text, "~")[1]
    # Blanks in place of the left side keep each character's place.
    right, parser = " " * start + text[start:], DefaultFormulaParser(feature_flags=set())
    context = {"__formulaic_variables_available__": list(offered)}
    try:
        if len(re.findall(r"[-+*/:^%(]", right)) > _MOST_OPERATORS:
            raise InputError(f"The terms have more operators than the limit of {_MOST_OPERATORS}.")
        right, calls = _with_placeholders(right)
        if _products(parser.get_ast(right, context=context), text, len(offered)) > _MOST_PRODUCTS:
            raise InputError("The terms multiply out to too many. Use fewer interactions.")
        found = parser.get_terms(right, context=context).root
    except FormulaicError as error:
        problem, _, marked = str(error).partition("\n\n")
        raise syntax_error(text, max(marked.find("⧛"), start), problem.rstrip(".")) from None
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise InputError(f"The terms {text!r} cannot be read. {_ARITHMETIC}") from error
    terms = (
        tuple(_factor(each, calls) for each in term.factors if each.expr != "1") for term in found
    )
    return tuple(sorted(terms, key=len))


def _with_placeholders(text: str) -> tuple[str, dict[str, Factor]]:
    """The text with a name of the same length for each outermost call, and the factor for each name."""
    names: dict[Factor, str] = {}
    masked, start, depth = text, 0, 0
    for found in _BRACKETS.finditer(text):
        if found["call"] and not depth:
            start, depth = found.start(), 1
        elif depth and (found["call"] or found[0] == "("):
            depth += 1
        elif depth and found[0] == ")":
            depth -= 1
            if not depth:
                factor = Factor.of_call(text[start : found.end()])
                name = names.setdefault(factor, chr(_FIRST_PLACEHOLDER + len(names)))
                placeholder = f"`{name}`".ljust(found.end() - start)
                masked = masked[:start] + placeholder + masked[found.end() :]
    if depth:
        raise syntax_error(text, start, "A closing bracket is missing")
    return masked, {name: factor for factor, name in names.items()}


def _products(node: Any, text: str, columns: int) -> float:
    """An upper limit on the terms that a node of formulaic's syntax tree makes along the way."""
    if not hasattr(node, "operator"):
        return 1
    sign, counts = node.operator.symbol, [_products(each, text, columns) for each in node.args]
    if sign in ("^", "**"):
        base, power = node.args
        if not hasattr(base, "operator"):
            typed = text[base.source_start :].partition(sign)[0].strip()
            advice = f"Among terms, ^ makes interactions. For a power, write I({typed}^2)"
            raise syntax_error(text, base.source_start, advice)
        order = getattr(power, "token", "")
        counts = [
            min(counts[0] + 1, _MOST_PRODUCTS) ** min(float(order), 20) if order.isdecimal() else 1
        ]
    elif sign not in ("+", "-") and len(counts) == 2:
        counts = [counts[0] * counts[1] + sum(counts) * (sign != ":")]
    return min(sum(counts) if counts else columns, 2 * _MOST_PRODUCTS)


def _factor(given: Any, calls: dict[str, Factor]) -> Factor:
    if given.eval_method.name != "LOOKUP":
        raise InputError(f"{given.expr} cannot be part of a term. {_ARITHMETIC}")
    return calls.get(given.expr) or Factor.of_column(given.expr)
