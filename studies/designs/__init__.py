"""The shipped designs: simulated experiments on which the quoted intervals are calibrated.

Each is written as a user would write one. A study file names them, singly or by a pattern.
"""

from bayes_compare import Design

from . import bases, mixed, plain, problems, stated, terms, unstated, unstated_terms

DESIGNS: dict[str, Design] = {
    **plain.DESIGNS,
    **unstated.DESIGNS,
    **unstated_terms.DESIGNS,
    **problems.DESIGNS,
    **bases.DESIGNS,
    **stated.DESIGNS,
    **mixed.DESIGNS,
    **terms.DESIGNS,
}
