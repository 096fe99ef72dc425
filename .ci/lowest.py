"""Print pip constraints: each declared dependency at its lowest version, and the rest as CI pins them."""

import re
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]
declared = project["dependencies"] + [
    each for extra in project["optional-dependencies"].values() for each in extra
]
floors = (re.fullmatch(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", each) for each in declared)
lowest = {found[1]: found[2] for found in floors if found}
# These must match the version of a declared one.
following = {"distributed", "pydantic-core"}
for line in (HERE / "constraints.txt").read_text().splitlines():
    if line.partition("==")[0] not in {*lowest, *following}:
        print(line)
for name, version in lowest.items():
    print(f"{name}=={version}")
