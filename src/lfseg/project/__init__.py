"""A user's work on one light field, its file, and runs over many light fields."""

from lfseg.project.autosave import Autosave
from lfseg.project.container import is_project, is_sequence
from lfseg.project.project import Project

__all__ = ["Autosave", "Project", "is_project", "is_sequence"]
