"""Terms as in R, such as `~ dose*site + log(age)` (Wilkinson and Rogers 1973).

formulaic multiplies the terms out. It would run each factor as Python code, so factors are parsed here.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ...errors import InputError, unknown
from .base import Columns, Formula, LeftSide, split
from .syntax import Name, parse, quoted, syntax_error

# Limits on the operators, and on the products that multiplying them out can take.
_MOST_OPERATORS, _MOST_PRODUCTS = 300, 20_000
_CATEGORY = re.compile(
    r"""(?:C|factor|as\.factor|relevel)\(\s*(?P<column>`[^`]+`|[\w.]+)\s*
    (?:,\s*(?:Treatment\(|contr\.treatment\()?\s*(?:(?:ref|reference|base)\s*=\s*)?
    (?P<level>'[^']*'|"[^"]*"|[-\w.]+)\s*\)?\s*)?\)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Factor:
    """One factor of a term.

    text: an expression in the columns. `label` is how it is shown.
    category: whether it is a column that is to be treated as one, even if it holds numbers.
    reference: the level that the others are measured against, if the user chose it.
    """

    text: str
    label: str
    category: bool = False
    reference: str | None = None

    @property
    def column(self) -> str | None:
        """Its name, if it is a column and no more."""
        match parse(self.text).steps:
            case [Name(name, "")]:
                return name
        return None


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
        if _products(parser.get_ast(right, context=context), text, len(offered)) > _MOST_PRODUCTS:
            raise InputError("The terms multiply out to too many. Use fewer interactions.")
        found = parser.get_terms(right, context=context).root
    except FormulaicError as error:
        problem, _, marked = str(error).partition("\n\n")
        raise syntax_error(text, max(marked.find("⧛"), start), problem.rstrip(".")) from None
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise InputError(
            f"A function's brackets in {text!r} hold no valid expression. Write a product with *, and "
            "put a name that has spaces, or that is a keyword of Python, between backticks."
        ) from error
    terms = (tuple(_factor(each) for each in term.factors if each.expr != "1") for term in found)
    return tuple(sorted(terms, key=len))


def _products(node: Any, text: str, columns: int) -> float:
    """An upper limit on the terms that a node of formulaic's syntax tree makes along the way."""
    if not hasattr(node, "operator"):
        return 1
    sign, counts = node.operator.symbol, [_products(each, text, columns) for each in node.args]
    if sign in ("^", "**"):
        base, power = node.args
        if not hasattr(base, "operator"):
            advice = (
                f"Among terms, ^ makes interactions. For a power, write I({quoted(base.token)}^2)"
            )
            raise syntax_error(text, base.source_start, advice)
        order = getattr(power, "token", "")
        counts = [
            min(counts[0] + 1, _MOST_PRODUCTS) ** min(float(order), 20) if order.isdecimal() else 1
        ]
    elif sign not in ("+", "-") and len(counts) == 2:
        counts = [counts[0] * counts[1] + sum(counts) * (sign != ":")]
    return min(sum(counts) if counts else columns, 2 * _MOST_PRODUCTS)


def _factor(given: Any) -> Factor:
    text = given.expr
    if given.eval_method.name == "LOOKUP":
        return Factor(quoted(text), text)
    if given.eval_method.name == "LITERAL":
        raise InputError(
            f"{text} cannot be part of a term. Put arithmetic inside I(), as in I(2*x)."
        )
    if found := _CATEGORY.fullmatch(re.sub(r"(?<=relevel\()factor\(([^()]*)\)", r"\1", text)):
        column, level = found["column"].strip("`"), found["level"]
        return Factor(quoted(column), column, True, level and level.strip("'\""))
    if text.startswith(("poly(", "C(", "factor(", "relevel(", "scale(", "offset(")):
        raise InputError(
            f"{text} is not a term. Write powers as x + I(x^2), a rescaled input as I((x - 5)/2), and a "
            "reference level as "
            'C(site, ref="B").'
        )
    label = re.sub(r" (\^|\*\*) ", "^", text)
    return Factor(
        label.removeprefix("I") if label.startswith("I(") else label, label.replace("`", "")
    )
