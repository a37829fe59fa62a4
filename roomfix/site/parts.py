"""Stores a dataclass of arrays as one .npz, with each ONNX model (a `bytes` field) in a file of its own.

A part's fields are arrays, numbers, text, tuples of those, bytes, None or other such dataclasses.
Each is stored under its name, or under the `key` in its metadata.
Nothing is pickled, so opening a part runs no code.
"""

from __future__ import annotations

import dataclasses
import io
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np


class Part(Protocol):
    PART: ClassVar[str]
    """Names the part's files in a site."""


SomePart = TypeVar("SomePart", bound=Part)


def arrays_file(kind: type[Part]) -> str:
    return f"{kind.PART}.npz"


def is_file_of(kind: type[Part], name: str) -> bool:
    return name.startswith(f"{kind.PART}.") and name.endswith((".npz", ".onnx"))


def pack(part: Part) -> dict[str, bytes]:
    """The files that hold `part`, by name."""
    values = dict(_leaves(part, ""))
    models = {key: value for key, value in values.items() if isinstance(value, bytes)}
    arrays: dict[str, Any] = {key: np.asarray(values[key]) for key in values if key not in models}
    for key, array in arrays.items():
        if array.dtype.hasobject:
            raise TypeError(f"{part.PART}.{key} is no plain array")
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    files = {f"{part.PART}.{key}.onnx": model for key, model in models.items()}
    return {arrays_file(type(part)): buffer.getvalue(), **files}


def unpack(kind: type[SomePart], files: Mapping[str, Callable[[], bytes]]) -> SomePart:
    """The part that `pack` stored. Only its own files are read."""
    with np.load(io.BytesIO(files[arrays_file(kind)]()), allow_pickle=False) as archive:
        values: dict[str, Any] = dict(archive)
    for name, read in files.items():
        if is_file_of(kind, name) and name.endswith(".onnx"):
            values[name.removeprefix(f"{kind.PART}.").removesuffix(".onnx")] = read()
    part: SomePart = _build(kind, values, "")
    return part


def _key(field: dataclasses.Field[Any]) -> str:
    return str(field.metadata.get("key", field.name))


def _leaves(value: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(value):
        member = getattr(value, field.name)
        if dataclasses.is_dataclass(member):
            yield from _leaves(member, f"{prefix}{_key(field)}.")
        elif field.init and member is not None:
            yield prefix + _key(field), member


def _build(kind: Any, values: Mapping[str, Any], prefix: str) -> Any:
    hints = typing.get_type_hints(kind)
    members = {}
    for field in dataclasses.fields(kind):
        key, hint = prefix + _key(field), hints[field.name]
        optional = typing.get_origin(hint) in (typing.Union, types.UnionType)
        if optional:
            hint = typing.get_args(hint)[0]
        if dataclasses.is_dataclass(hint) and any(name.startswith(f"{key}.") for name in values):
            members[field.name] = _build(hint, values, f"{key}.")
        elif key in values:
            members[field.name] = _plain(values[key], hint)
        elif optional and field.init:
            members[field.name] = None
    return kind(**members)


def _plain(value: Any, hint: Any) -> Any:
    if typing.get_origin(hint) is tuple:
        return tuple(value.tolist())
    return value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value
