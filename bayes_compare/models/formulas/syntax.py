"""Parse arithmetic such as `Vm*conc/(K + conc)` into a list of steps. No text is ever run as code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ...errors import InputError
from .functions import ALIASES, FUNCTIONS

MAX_LENGTH, MAX_NESTING = 2000, 30

_WORD = r"[^\W\d](?:[\w.]*\w)?"
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{_WORD})"
    r"|`(?P<quoted>[^`]+)`|(?P<level>\[[^\]]*\])|(?P<sign>\*\*|\S)|(?P<end>$))"
)
# Signs as they come from a paper or a word processor.
_TYPESET = str.maketrans("−–×·⋅÷", "--***/")
_MODULE = re.compile(r"^(np|numpy|math)\.")
_SUPERSCRIPT = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]")


@dataclass(frozen=True)
class Name:
    """A column or a parameter. `by` is what stands in square brackets after it."""

    text: str
    by: str = ""

    def __str__(self) -> str:
        return f"{self.text}[{self.by}]" if self.by else self.text


@dataclass(frozen=True)
class Call:
    """One of `FUNCTIONS`, applied to the results of earlier steps."""

    function: str
    arguments: tuple[int, ...]


Step = float | Name | Call


@dataclass(frozen=True)
class Expression:
    """Each distinct step occurs once, and the last gives the value."""

    steps: tuple[Step, ...]

    @cached_property
    def names(self) -> list[Name]:
        """In the order of their first use."""
        return [each for each in self.steps if isinstance(each, Name)]

    def then(self, function: str) -> "Expression":
        """The function of this expression."""
        return Expression((*self.steps, Call(function, (len(self.steps) - 1,))))

    def substituted(self, definitions: Mapping[str, "Expression"]) -> "Expression":
        """With each of these expressions in place of the name that it defines."""
        steps: dict[Step, int] = {}

        def copy(expression: Expression, defined: Mapping[str, Expression]) -> int:
            places: list[int] = []
            for step in expression.steps:
                if isinstance(step, Name) and step.text in defined:
                    places.append(copy(defined[step.text], {}))
                    continue
                if isinstance(step, Call):
                    step = Call(step.function, tuple(places[each] for each in step.arguments))
                places.append(steps.setdefault(step, len(steps)))
            return places[-1]

        copy(self, definitions)
        return Expression(tuple(steps))


def quoted(name: str) -> str:
    """The name as it is written in an expression."""
    return name if re.fullmatch(_WORD, name) and name != "pi" else f"`{name}`"


def tokens(text: str) -> list[str]:
    """Its numbers, names and signs as they were typed, but with typeset signs as plain ones."""
    found = (each for each in _TOKEN.finditer(text) if each.lastgroup != "end")
    return [each["sign"].translate(_TYPESET) if each["sign"] else each[0].strip() for each in found]


def require_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"The expression has {len(text):,} characters, and the limit is {MAX_LENGTH:,}."
        )


def syntax_error(text: str, place: int, problem: str) -> InputError:
    """The problem, and the text around `place` with a caret under it."""
    start = max(place - 50, 0)
    shown = "".join(each if each.isprintable() else " " for each in text[start : place + 30])
    caret = " " * (place - start) + "^"
    return InputError(f"{problem}, at character {place + 1}:\n  {shown}\n  {caret}")


@lru_cache(maxsize=256)
def parse(text: str, start: int = 0, limited: bool = True) -> Expression:
    """The expression that runs from `start` to the end of the text. What a user typed is `limited` in
    length."""
    if limited:
        require_length(text)
    parser = _Parser(text, start)
    parser.sum(0)
    parser.close("")
    return Expression(tuple(parser.steps))


class _Parser:
    """By recursive descent. Each method returns the position of the step that holds its result."""

    def __init__(self, text: str, start: int) -> None:
        self.text, self.end = text, start
        self.steps: dict[Step, int] = {}
        self.advance()

    def advance(self) -> None:
        match = _TOKEN.match(self.text, self.end)
        assert match is not None and match.lastgroup is not None
        self.kind, self.end = match.lastgroup, match.end()
        self.word, self.place = match[self.kind], match.start(self.kind)
        self.sign = self.word.translate(_TYPESET) if self.kind in ("sign", "end") else None

    def step(self, step: Step) -> int:
        return self.steps.setdefault(step, len(self.steps))

    def take(self, *signs: str) -> str | None:
        if (sign := self.sign) not in signs:
            return None
        self.advance()
        return sign

    def sum(self, depth: int) -> int:
        left = self.product(depth)
        while sign := self.take("+", "-"):
            left = self.step(Call(sign, (left, self.product(depth))))
        return left

    def product(self, depth: int) -> int:
        left = self.power(depth)
        while sign := self.take("*", "/"):
            left = self.step(Call(sign, (left, self.power(depth))))
        return left

    def power(self, depth: int) -> int:
        """As in mathematics, −x^2 is −(x^2), and a^b^c is a^(b^c)."""
        if depth > MAX_NESTING:
            raise self.error(f"The expression is nested over {MAX_NESTING} deep")
        if sign := self.take("+", "-"):
            operand = self.power(depth + 1)
            return operand if sign == "+" else self.step(Call("unary -", (operand,)))
        base = self.operand(depth)
        if self.take("^", "**"):
            return self.step(Call("^", (base, self.power(depth + 1))))
        return base

    def operand(self, depth: int) -> int:
        kind, word, place = self.kind, self.word, self.place
        if self.take("("):
            inner = self.sum(depth + 1)
            self.close(")")
            return inner
        if kind not in ("number", "name", "quoted"):
            raise self.error("A number, a name or ( is needed")
        if kind == "name" and (raised := _SUPERSCRIPT.search(word)):
            raise syntax_error(self.text, place + raised.start(), "Write a power as in x^2")
        self.advance()
        if kind == "number":
            return self.step(float(word))
        if kind == "name" and self.take("("):
            return self.call(_MODULE.sub("", word), place, depth)
        if kind == "name" and _MODULE.sub("", word) in ("pi", "π"):
            return self.step(np.pi)
        if kind == "name" and word != "e" and _MODULE.sub("", word) == "e":
            return self.step(np.e)
        by = ""
        if self.kind == "level":
            if not (by := self.word[1:-1].strip().strip("`")):
                raise self.error("A name is needed in the square brackets")
            self.advance()
        return self.step(Name(word, by))

    def call(self, word: str, place: int, depth: int) -> int:
        if (name := ALIASES.get(word.lower(), word.lower())) not in FUNCTIONS:
            known = ", ".join(filter(str.isidentifier, FUNCTIONS))
            error = syntax_error(self.text, place, f"There is no function {word!r}")
            raise InputError(
                f"{error}\nFor a product, write {word}*(...). The functions are {known}."
            )
        arguments = [self.sum(depth + 1)]
        while self.take(","):
            arguments.append(self.sum(depth + 1))
        self.close(")")
        if len(arguments) != (wanted := len(FUNCTIONS[name].partials)):
            count = "one argument" if wanted == 1 else "two arguments"
            raise syntax_error(self.text, place, f"{word} takes {count}")
        return self.step(Call(name, tuple(arguments)))

    def close(self, sign: str) -> None:
        """Take a closing bracket, or with an empty sign the end of the text."""
        if self.take(sign) is not None:
            return
        if self.kind in ("number", "name", "quoted") or self.sign == "(":
            raise self.error(
                "An operator is missing. Write a product with *, and put a name that has spaces "
                "between backticks"
            )
        if self.kind == "end":
            raise self.error("A closing bracket is missing")
        hint = ". Write decimals with a point" * (self.sign == ",")
        raise self.error(f"{self.word!r} cannot stand here{hint}")

    def error(self, problem: str) -> InputError:
        return syntax_error(self.text, self.place, problem)
