"""What every study file has, and how one is read."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..errors import InputError, unknown
from ..options import DEFAULT_METHODS


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def as_entry(value: Any) -> Any:
    return {"source": value} if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Settings(Strict):
    """A kind of study file adds a list of entries, under `entries_key`, each an `entry_kind`."""

    title: str
    question: str
    methods: Names = list(DEFAULT_METHODS)
    replicates: int = Field(20, ge=1)
    level: float = Field(0.95, gt=0, lt=1)
    seed: int = Field(0, ge=0)
    quick: dict[str, Any] = {}

    entries_key: ClassVar[str]
    entry_kind: ClassVar[type[Strict]]

    @classmethod
    def of(cls, raw: Mapping[str, Any], quick: bool) -> Self:
        """With `quick`, at most two replicates, and whatever the file's [quick] table replaces."""
        plan = cls._validated(raw)
        short = cls._validated({**raw, "replicates": min(plan.replicates, 2), **plan.quick})
        if not quick:
            return plan
        entries = getattr(short, cls.entries_key)
        alike = [each.model_copy(update={"replicates": None}) for each in entries]
        return short.model_copy(update={cls.entries_key: alike})

    @classmethod
    def _validated(cls, raw: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            faults = " ".join(map(cls._fault, error.errors()))
            raise InputError(f"In the study: {faults}") from None

    @classmethod
    def _fault(cls, error: Mapping[str, Any]) -> str:
        path = error["loc"]
        if error["type"] == "extra_forbidden":
            known = (cls if len(path) == 1 else cls.entry_kind).model_fields
            return str(unknown("setting", str(path[-1]), known))
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in path)
        return f"{place}: {error['msg']}."


def read_settings(given: Path | Mapping[str, Any]) -> Mapping[str, Any]:
    """A study file's contents, not yet checked. A dictionary is returned as it is."""
    try:
        return tomllib.loads(given.read_text("utf-8-sig")) if isinstance(given, Path) else given
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {given} as TOML in UTF-8: {error}") from error
