"""Editors, and the assignment of rules to samples."""

from faithsteer.data_builders.editors.base import Editor, EditRequest
from faithsteer.data_builders.editors.rule_assignment import EditResult, edit_samples

__all__ = ["EditRequest", "EditResult", "Editor", "edit_samples"]
