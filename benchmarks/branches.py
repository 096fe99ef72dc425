"""Count the conditions in the package that test the kind of a model.

    python benchmarks/branches.py [FOLDER] [--list]

A condition is that of an `if`, a conditional expression, a `while` or a comprehension. It counts if it reads
one of the attributes below, or calls `isinstance` on a curve or a likelihood, or probes a method.
"""

import argparse
import ast
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

_OF_CURVE = "linear|multimodal|nonparametric|stated|has_tangent|own_size|holds_hyperparameters"
_OF_LIKELIHOOD = "normal|conjugate|counts|known_errors|single_output|heavy_tailed"
_OF_MODEL = "latent|plain|constant_noise|dependence|grouped|serial"
_CLASSES = (
    ""
    "GaussianProcess|Network|Polynomial|Equation\\w*|Terms\\w*|Sum|Gaussian|Student|Mixture\\w*|Known\\w*"
)
_KIND = re.compile(
    rf"\.({_OF_CURVE}|{_OF_LIKELIHOOD}|{_OF_MODEL})\b"
    rf"|isinstance\([^)]*\b({_CLASSES})\b"
    r"|(getattr|hasattr)\((method|each|base|self\.base)\b"
)


def branches(folder: Path) -> Iterator[tuple[Path, int, str]]:
    """The file, the line and the text of each."""
    for file in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            conditions = node.ifs if isinstance(node, ast.comprehension) else []
            if isinstance(node, ast.If | ast.IfExp | ast.While):
                conditions = [node.test]
            for each in conditions:
                if _KIND.search(text := ast.unparse(each)):
                    yield file.relative_to(folder), each.lineno, text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "bayes_compare"
    )
    parser.add_argument("--list", action="store_true")
    arguments = parser.parse_args()
    found = list(branches(arguments.folder))
    if arguments.list:
        for file, line, text in found:
            print(f"{file}:{line}: {text}")
    print(f"{len(found)} branches in {len({file for file, _, _ in found})} files")
    print(dict(Counter(file.parts[0] for file, _, _ in found).most_common()))


if __name__ == "__main__":
    main()
