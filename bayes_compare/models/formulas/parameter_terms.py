"""Terms for an equation's parameters, such as `log(k) ~ drug + (1|plate)`, as in brms (Bürkner 2017)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ...errors import InputError
from .addends import RandomTerm, pieces
from .syntax import Call, Name, parse, quoted
from .terms import Terms


@dataclass(frozen=True)
class ParameterTerms:
    """The terms add up to the parameter `name`, or with `log` to its logarithm."""

    name: str
    log: bool
    terms: Terms

    @property
    def scaled_name(self) -> str:
        """That of what the terms add up to."""
        return f"log({self.name})" if self.log else self.name

    @property
    def random_terms(self) -> list[RandomTerm]:
        return [replace(each, parameter=self.scaled_name) for each in self.terms.random_terms]

    def __str__(self) -> str:
        left = f"log({quoted(self.name)})" if self.log else quoted(self.name)
        return f"{left} {self.terms}".replace("~ 1 + (", "~ (")


def parameter_terms(statements: Iterable[str]) -> tuple[ParameterTerms, ...]:
    """From what follows each semicolon. `a + b ~ terms` gives both parameters those terms."""
    found = tuple(each for text in statements if text.strip() for each in _statement(text))
    names = [each.name for each in found]
    if twice := [each for each in names if names.count(each) > 1]:
        raise InputError(f"{twice[0]} is given terms twice. Write them as one sum.")
    return found


def _statement(text: str) -> Iterator[ParameterTerms]:
    left, *right = pieces(text, "~")
    if len(right) != 1 or not left.strip():
        raise InputError(
            f"After a semicolon come a parameter's terms, as in k ~ drug + (1|plate), not {text.strip()!r}."
        )
    terms = Terms(right[0].strip())
    terms.require_plain("Among a parameter's terms", random=True)
    if () not in terms.expanded(["."]):
        raise InputError(f"In {text.strip()}, keep the intercept, which is the parameter itself.")
    for piece in pieces(left, "+"):
        match parse(piece.removeprefix("+")).steps:
            case [Name(name, "")]:
                yield ParameterTerms(name, False, terms)
            case [Name(name, ""), Call("log")]:
                yield ParameterTerms(name, True, terms)
            case _:
                raise InputError(
                    f"Terms are for a parameter or its logarithm, as in k or log(k), not {left.strip()!r}."
                )
