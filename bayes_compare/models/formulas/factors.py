"""One factor of a term: a column, a column as a category, or a function of columns."""

import re
from dataclasses import dataclass

from ...errors import InputError
from .dates import with_dates_as_days
from .syntax import Name, parse, quoted, tokens

_CATEGORY = re.compile(
    r"""(?:C|factor|as\.factor|relevel)\(\s*(?P<column>`[^`]+`|[\w.]+)\s*
    (?:,\s*(?:Treatment\(|contr\.treatment\()?\s*(?:(?:ref|reference|base)\s*=\s*)?
    (?P<level>'[^']*'|"[^"]*"|[-\w.]+)\s*\)?\s*)?\)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Factor:
    """text: an expression in the columns. `label` is how it is shown.
    category: whether it is a column that is to be treated as one, even if it holds numbers.
    reference: the level that the others are measured against, if the user chose it.
    """

    text: str
    label: str
    category: bool = False
    reference: str | None = None

    @classmethod
    def of_column(cls, name: str) -> "Factor":
        return cls(quoted(name), name)

    @classmethod
    def of_call(cls, text: str) -> "Factor":
        """From text such as `log(x)`, `I(x^2)` or `C(site)`. Spacing makes no difference."""
        if found := _CATEGORY.fullmatch(re.sub(r"(?<=relevel\()factor\(([^()]*)\)", r"\1", text)):
            column, level = found["column"].strip("`"), found["level"]
            return cls(quoted(column), column, True, level and level.strip("'\""))
        if text.startswith(("poly(", "C(", "factor(", "relevel(", "scale(")):
            raise InputError(
                f"{text} is not a term. Write powers as x + I(x^2), a rescaled input as I((x - 5)/2), and "
                'a reference level as C(site, ref="B").'
            )
        numeric = with_dates_as_days(text)
        start = int(text.startswith("I("))
        parse(numeric, start)  # Raises for a syntax error.
        spaced = _evenly_spaced(numeric)
        label = spaced if numeric == text else text
        return cls(spaced[start:], label.replace("`", ""))

    @property
    def column(self) -> str | None:
        """Its name, if it is a column and no more."""
        match parse(self.text).steps:
            case [Name(name, "")]:
                return name
        return None


def _evenly_spaced(text: str) -> str:
    """With a space on each side of + − * and / between operands, and after a comma, and no others."""
    pieces, after_operand = [], False
    for token in tokens(text):
        if token in ("+", "-", "*", "/") and after_operand:
            pieces.append(f" {token} ")
        else:
            pieces.append({",": ", ", "**": "^"}.get(token, token))
        after_operand = token not in ("+", "-", "*", "/", "^", "**", "(", ",")
    return "".join(pieces)
