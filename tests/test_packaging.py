"""A wheel holds only what pyproject.toml lists, while an editable install sees every file."""

import tomllib

from helpers import ROOT

SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
FILES = [
    file
    for top in ("bayes_compare", "studies")
    for file in (ROOT / top).rglob("*")
    if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
]
FOLDERS = {file.parent for file in FILES if file.suffix == ".py"}


def test_every_folder_of_modules_is_a_listed_package():
    names = {folder: name for name, folder in SETUP["package-dir"].items()}
    paths = [folder.relative_to(ROOT).parts for folder in FOLDERS]
    assert sorted(SETUP["packages"]) == sorted(
        ".".join([names[top], *rest]) for top, *rest in paths
    )


def test_every_other_file_is_package_data():
    patterns = SETUP["package-data"]["*"]
    listed = {file for folder in FOLDERS for pattern in patterns for file in folder.glob(pattern)}
    assert listed == {file for file in FILES if file.suffix != ".py"}
