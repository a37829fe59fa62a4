"""How a setting is declared."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Value = TypeVar("Value")


class Settings(BaseModel):
    """A flat group of settings. Names are unique across groups, so that one file can hold them all."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def setting(default: Value, description: str, unit: str = "", **limits: Any) -> Value:
    """A field with its description, its unit and pydantic's limits (`ge`, `le`, ...)."""
    field: Value = Field(default, description=description, json_schema_extra={"unit": unit}, **limits)
    return field
