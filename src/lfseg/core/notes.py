"""What the reader found, guessed or doubts, as data that each front words in its own way."""

from typing import Literal, NamedTuple, TypeAlias

from lfseg.core.errors import Option

NoteKind: TypeAlias = Literal[
    "found", "guessed", "unused", "reordered", "rectified", "doubt", "left_out", "missing"
]
_WARNINGS = ("reordered", "rectified", "doubt", "left_out", "missing")


class Note(NamedTuple):
    """One finding. ``str(note)`` is its sentence for the command line.

    ============= =====================================================================
    NoteKind          Meaning
    ============= =====================================================================
    ``found``     The files or the user said so.
    ``guessed``   It was inferred, and may be overruled.
    ``unused``    Truth or a camera that came with the views could not be used.
    ``reordered`` The views were put in another order than that of the files.
    ``rectified`` The views were turned, and so differ from the files.
    ``doubt``     The pixels did not settle the grid, the order, or near and far.
    ``left_out``  Files or arrays that look like views were not read.
    ``missing``   Places of the grid have no view, or a black one.
    ============= =====================================================================
    """

    kind: NoteKind
    #: Whole sentences that name no flag and no folder of the user's.
    text: str
    #: The argument of `lfseg.read` that overrules it, if there is one.
    option: str = ""
    #: The likeliest other value of that option, as it is typed; "no" turns a switch off.
    value: str = ""

    @property
    def is_warning(self) -> bool:
        """Whether a user who has not asked should be told."""
        return self.kind in _WARNINGS

    def __str__(self) -> str:
        return (
            f"{self.text} To change that, give {Option(self.option, self.value)}."
            if self.option
            else self.text
        )
