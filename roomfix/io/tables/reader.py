"""Reads tables that people type or save from a spreadsheet.

Columns are found by their names, in any case and order, under any title rows. Commas, semicolons, tabs,
bars or spaces may separate them, and numbers may have a decimal comma.
"""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from roomfix.core.errors import InputError

LARGEST_TABLE = 20_000_000  # bytes
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
SECONDS = {"s": 1.0}

_SEPARATORS = ",;\t| "
_HEADER_WITHIN = 50  # rows
_NOTES = ("note", "notes", "comment", "comments", "remark", "remarks")
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,2})?)\s*([a-z]*)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


@dataclass(frozen=True)
class _Sheet:
    separator: str
    units: Mapping[str, str]
    """What follows each column's name in the header, as in `distance (cm)`."""
    others: Mapping[int, str]
    """The headings of the columns that were not asked for, by position."""
    rows: list[Row] = field(default_factory=list, repr=False, compare=False)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those of its numbers that leave no doubt, or else those that its separator allows."""
        matches = (_as_number(cell) for row in self.rows for cell in row.cells.values())
        plain = "".join(match[1] for match in matches if match and not _MAYBE_THOUSANDS.fullmatch(match[1]))
        return {mark for mark in ".," if mark in plain} or {".", ","} - {self.separator}


@dataclass(frozen=True)
class Row:
    where: str
    """The file and line, for messages."""
    cells: Mapping[str, str]
    sheet: _Sheet
    others: Mapping[str, str]
    """The filled cells of the columns that were not asked for, by heading."""

    def text(self, column: str) -> str:
        """Empty for an empty cell, and for a column that the table lacks."""
        return self.cells.get(column, "")

    def number(self, column: str, units: Mapping[str, float] | None = None) -> float:
        """The cell, times its factor in `units` if it or its header names a unit."""
        text = self.text(column)
        match = _as_number(text)
        if not match:
            raise InputError(f"{self.where}: {column} must be a number, not {text!r}")
        unit = match[2] or self.sheet.units[column]
        if unit and unit not in (units or {}):
            known = f"use {', '.join(units)}" if units else "leave it out"
            raise InputError(f"{self.where}: {column} cannot be in {unit!r}: {known}")
        doubt = _MAYBE_THOUSANDS.fullmatch(match[1])
        if doubt and (unit == "mm" or doubt[1] not in self.sheet.decimal_marks):
            raise InputError(f"{self.where}: {text} may have a thousands separator: leave it out")
        return float(match[1].replace(",", ".")) * (units or {}).get(unit, 1.0)


def read_table(path: Path, columns: Mapping[str, Sequence[str]], required: Sequence[str]) -> list[Row]:
    """The rows that are not blank. `columns` gives each wanted column's other names."""
    if path.stat().st_size > LARGEST_TABLE:
        raise InputError(f"{path} is over {LARGEST_TABLE // 10**6} MB, too large for a table")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    names = {
        name.replace("_", " "): column for column, others in columns.items() for name in (column, *others)
    }
    for separator in _SEPARATORS:
        lines = _lines(path, text, separator)
        for _, (where, cells) in zip(range(_HEADER_WITHIN), lines, strict=False):
            header = [_heading(cell, names) for cell in cells]
            found = [column for column, _ in header if column]
            if set(required) <= set(found) and not (separator == " " and len(found) < len(header)):
                if len(set(found)) < len(found):
                    raise InputError(f"{where}: two columns are both {max(found, key=found.count)}")
                others = {at: cells[at] for at, (column, _) in enumerate(header) if not column}
                sheet = _Sheet(separator, dict(header), others)
                sheet.rows.extend(_row(where, row, header, sheet) for where, row in lines if row != cells)
                return sheet.rows
    raise InputError(f"{path} has no header row that names the columns {' and '.join(required)}")


def _as_number(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).lower().replace("−", "-"))


def _lines(path: Path, text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith("# ") and re.search(r"\w", "".join(cells)):
                yield f"{path}, line {reader.line_num}", cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _heading(cell: str, names: Mapping[str, str]) -> tuple[str, str]:
    """The column that a header cell names, and the unit after the name; else nothing, and its words."""
    words = re.findall(r"[^\W_]+", cell.casefold())
    if " ".join(words) in names:
        return names[" ".join(words)], ""
    name = " ".join(words[:-2] if words[-2:-1] == ["in"] else words[:-1])
    return (names[name], words[-1]) if name in names else ("", " ".join(words))


def _row(where: str, cells: list[str], header: list[tuple[str, str]], sheet: _Sheet) -> Row:
    remedy = "if a number has a decimal comma, separate the columns by semicolons"
    if len(cells) > len(header):
        raise InputError(f"{where} has {len(cells)} cells under {len(header)} headings: {remedy}")
    # A column for notes would silently swallow the decimals of the one before it.
    for (_, whole), ((_, following), decimals) in pairwise(zip(header, cells, strict=False)):
        if following in _NOTES and sheet.separator == "," and whole.isdigit() and decimals.isdigit():
            raise InputError(f"{where}: {whole},{decimals} may be one number: {remedy}")
    named = {column: cell for (column, _), cell in zip(header, cells, strict=False) if column}
    others = {title: cells[at] for at, title in sheet.others.items() if at < len(cells) and cells[at]}
    return Row(where, named, sheet, others)
