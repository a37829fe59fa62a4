"""Finds every group of settings, and fills one from loose values."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from roomfix.core import settings
from roomfix.core.errors import SettingsError
from roomfix.core.settings.base import Settings

Group = TypeVar("Group", bound=Settings)


@cache
def all_groups() -> tuple[type[Settings], ...]:
    names = sorted(module.name for module in pkgutil.iter_modules(settings.__path__))
    modules = [importlib.import_module(f"{settings.__name__}.{name}") for name in names]
    return tuple(
        member
        for module in modules
        for member in vars(module).values()
        if is_group(member) and member.__module__ == module.__name__ and member.model_fields
    )


def is_group(thing: object) -> bool:
    return isinstance(thing, type(Settings)) and issubclass(thing, Settings)


def title_of(group: type[Settings]) -> str:
    return group.__name__.removesuffix("Settings")


def unit_of(field: FieldInfo) -> str:
    return str(field.json_schema_extra["unit"]) if isinstance(field.json_schema_extra, dict) else ""


def as_typed(value: object) -> str:
    """A value as it is written on the command line."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_typed, value))
    return (
        f"{value:g}"
        if isinstance(value, float)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )


def fill(group: type[Group], values: Mapping[str, Any]) -> Group:
    """The group with those of `values` that belong to it, or a SettingsError that names the bad one."""
    try:
        return group.model_validate({name: values[name] for name in group.model_fields if name in values})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] else ""
        why = "too few values" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
        raise SettingsError(f"{name} cannot be {values[name]!r}: {why}" if name in values else why) from None
