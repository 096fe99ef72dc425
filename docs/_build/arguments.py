"""A docstring describes each argument on a line of its own, as `name: text`. This makes those lines a list."""

import re
from typing import Any

import griffe

_ARGUMENT = re.compile(r"^(\w+(?:, \w+)*): ", re.MULTILINE)


class ArgumentLists(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = _ARGUMENT.sub(r"\n- **\1**: ", obj.docstring.value)
