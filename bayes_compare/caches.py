"""A place for compiled code when the user has no home folder to write to, as in many containers."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_compile_folder() -> None:
    """PyTensor fails on import if it cannot make its folder, so this must come first.

    The stand-in lasts as long as this process, and its workers inherit it.
    """
    home, flags = os.path.expanduser("~"), os.environ.get("PYTENSOR_FLAGS", "")  # noqa: PTH111
    usual = Path(home, ".pytensor")
    if (
        os.name == "nt"  # There it is not in the home folder.
        or "compiledir" in flags
        or "PYTENSORRC" in os.environ
        or os.access(Path(home, ".pytensorrc"), os.R_OK)
        or os.access(usual if os.access(usual, os.F_OK) else home, os.W_OK)
    ):
        return
    folder = tempfile.mkdtemp(prefix="bayes-compare-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{flags}".rstrip(",")
    # ArviZ, Numba and matplotlib keep their files under these.
    for name in ("XDG_CACHE_HOME", "MPLCONFIGDIR"):
        os.environ.setdefault(name, folder)
