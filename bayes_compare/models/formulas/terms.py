"""Terms as in R, such as `~ dose*site + log(age)` (Wilkinson and Rogers 1973).

formulaic multiplies the terms out. It would read each function's call as Python, where ^ binds less tightly
than + and µ becomes another letter. So it gets a placeholder for each, and the equations' parser reads them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from ...errors import InputError, unknown
from .addends import Addends, RandomTerm, addends_of, pieces
from .base import Columns, Formula, LeftSide, split
from .factors import Factor
from .syntax import parse, quoted, syntax_error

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
        for each in self.random_terms:
            Terms(f"~ {each.terms}").require_plain(f"Before the bar of {each}")

    @property
    def left(self) -> LeftSide:
        return split(self.text, "~")[0]

    @cached_property
    def addends(self) -> Addends:
        start = split(self.text, "~")[1]
        if len(re.findall(r"[-+*/:^%(]", self.text[start:])) > _MOST_OPERATORS:
            raise InputError(f"The terms have more operators than the limit of {_MOST_OPERATORS}.")
        return addends_of(self.text, start)

    @property
    def random_terms(self) -> tuple[RandomTerm, ...]:
        return self.addends.random

    @property
    def has_smooths(self) -> bool:
        return bool(self.addends.smooths)

    @property
    def has_offsets(self) -> bool:
        return bool(self.addends.offsets)

    def require_plain(self, place: str, random: bool = False) -> None:
        """Raise InputError for a smooth or an offset, and unless `random` for a random term."""
        if self.has_smooths or self.has_offsets or (self.random_terms and not random):
            kinds = "s() or offset()" if random else "s(), offset() or a term with a bar"
            raise InputError(f"{place} there can be no {kinds}.")

    def expanded(self, offered: Sequence[str]) -> tuple[Term, ...]:
        """Each term of the design, lowest order first. A full stop stands for all the `offered` columns
        that no other kind of term uses. The levels of a smooth's `by` get terms of their own."""
        addends = self.addends
        taken = {str(name) for each in self._beside for name in parse(each.text).names}
        taken |= {name for each in addends.random for name in each.columns}
        design = addends.design
        if design.split() != self.text[split(self.text, "~")[1] :].split() and not design.strip():
            design += "1"
        terms = _expanded(self.text, design, tuple(each for each in offered if each not in taken))
        alone = {term[0].column for term in terms if len(term) == 1}
        levels = dict.fromkeys(
            each.by for each in addends.smooths if each.by and each.by not in alone
        )
        return tuple(
            sorted((*terms, *((Factor(quoted(each), each, True),) for each in levels)), key=len)
        )

    @property
    def _beside(self) -> list[Factor]:
        """What the smooths and the offsets read."""
        return [*(each.factor for each in self.addends.smooths), *self.addends.offsets]

    def columns(self, offered: Sequence[str]) -> Columns:
        if not (terms := self.expanded(offered)):
            raise InputError("The terms must have an intercept or use a column, as in ~ x.")
        factors = [*(factor for term in terms for factor in term), *self._beside]
        names = [name for each in factors for name in parse(each.text).names]
        for name in names:
            if str(name) not in offered:
                raise InputError(
                    f"{unknown('column', str(name), offered)} Terms after ~ take only columns. For an "
                    "equation with parameters of your own, write = in place of ~."
                )
        categories = [each.column for each in factors if each.category]
        categories += [each.by for each in self.addends.smooths]
        found = Columns(tuple(dict.fromkeys(map(str, names))), tuple(filter(None, categories)))
        for each in self.random_terms:
            found |= Terms(f"~ {each.terms}").columns(offered)
        return found

    def with_random_terms(self, terms: Sequence[RandomTerm]) -> "Terms":
        others = "".join(each.rstrip() + " " for each in self.addends.others).strip(" +")
        left = self.text[: split(self.text, "~")[1]]
        return Terms(f"{left} {' + '.join([others or '1', *map(str, terms)])}")

    def with_terms(self, terms: Sequence[str]) -> "Terms":
        return Terms(" + ".join([self.text, *terms]))

    def with_smooths(self, columns: Sequence[str]) -> "Terms | None":
        own = {each.factor.column for each in self.addends.smooths if not each.period}
        added = [f"s({quoted(each)})" for each in columns if each not in own]
        return self.with_terms(added) if added else None

    def without(self, column: str) -> "Terms | None":
        start = split(self.text, "~")[1]
        typed = [each.removeprefix("+").strip() for each in pieces(self.text[start:], "+")]
        kept = [each for each in typed if each not in (column, f"`{column}`")]
        if not kept:
            return None
        found = self if kept == typed else Terms(f"{self.text[:start]} {' + '.join(kept)}")
        factors = [*(each for term in found.expanded(["."]) for each in term), *found._beside]
        used = (str(name) for each in factors for name in parse(each.text).names)
        return None if column in used else found

    def __str__(self) -> str:
        return self.text


@lru_cache(maxsize=64)
def _expanded(text: str, right: str, offered: tuple[str, ...]) -> tuple[Term, ...]:
    """`right` is the formula's `text` with blanks for all but the terms of its design."""
    # It takes a fifth of a second to import.
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    start = split(text, "~")[1]
    parser = DefaultFormulaParser(feature_flags=set())
    context = {"__formulaic_variables_available__": list(offered)}
    try:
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
