"""Edits a surveyed site, for the page and for the commands: its rooms, goals and floor plans."""

from roomfix.core.errors import ConflictError
from roomfix.editing.editor import Editor, Moment, can_undo_save, revision_of, undo_save
from roomfix.editing.edits import (
    Edit,
    Merge,
    MoveGoal,
    NameArea,
    NameFromTable,
    NamePoints,
    NameStretch,
    PlacePlan,
    Remove,
    RemovePlan,
    Rename,
    ResetGoal,
    Split,
)
from roomfix.report.summary import summarize

__all__ = [
    "ConflictError",
    "Edit",
    "Editor",
    "Merge",
    "Moment",
    "MoveGoal",
    "NameArea",
    "NameFromTable",
    "NamePoints",
    "NameStretch",
    "PlacePlan",
    "Remove",
    "RemovePlan",
    "Rename",
    "ResetGoal",
    "Split",
    "can_undo_save",
    "revision_of",
    "summarize",
    "undo_save",
]
