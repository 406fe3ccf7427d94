"""The errors that lfseg raises. Each message names the cause, and what to do about it where that is known."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """An argument of `lfseg.read` that a message names. ``str(option)`` is its flag on the command line."""

    name: str
    #: As it is typed; "no" turns a switch off.
    value: str = ""

    def __str__(self) -> str:
        return f"--no-{self.name}" if self.value == "no" else f"--{self.name} {self.value}".strip()


class Reading(NamedTuple):
    """One way to read some files that a message offers: its name, and the options that choose it."""

    name: str
    options: tuple[Option, ...]


class LightFieldError(Exception):
    """The base of every error that lfseg raises on purpose.

    Its ``args`` are the pieces of its message: text, and an `Option` or a `Reading` wherever it names one.
    """

    @property
    def options(self) -> list[Option]:
        """The options that the message names."""
        named = [piece for piece in self.args if isinstance(piece, Option)]
        return named + [option for reading in self.readings for option in reading.options]

    @property
    def readings(self) -> list[Reading]:
        """The ways to read the files between which the evidence does not decide."""
        return [piece for piece in self.args if isinstance(piece, Reading)]

    def worded(self, name: Callable[[Option], str]) -> str:
        """The message, with each option as a front end calls it."""

        def text(piece: object) -> str:
            if isinstance(piece, Reading):
                return f"{piece.name} ({' '.join(map(name, piece.options))})"
            return name(piece) if isinstance(piece, Option) else str(piece)

        return "".join(map(text, self.args))

    def after(self, text: str) -> Self:
        """The same error with some text before its message."""
        return type(self)(text, *self.args)

    def __str__(self) -> str:
        return self.worded(str)


class InputError(LightFieldError, ValueError):
    """An array or an argument is not what the call needs."""


class FormatError(LightFieldError):
    """A file is missing, damaged, ambiguous, or not a light field."""


class NotALightField(FormatError):
    """The files are plainly something else, such as ordinary photos, a volume, or a film with no parallax."""


class LimitError(LightFieldError):
    """The input is past a stated limit, or does not fit in the memory at hand."""


class OutputError(LightFieldError):
    """A result cannot be written where, or in the form that, it was asked for."""


class ModelError(LightFieldError):
    """The pretrained model is not installed, cannot be downloaded, or cannot be read."""


class Cancelled(LightFieldError):
    """Raise this from a progress callback to stop the call that reports to it."""


def whole_numbers(value: Any, count: int, rule: str, least: int = 1) -> tuple[int, ...]:
    """An option's `count` whole numbers, or an error that states the `rule`."""
    try:
        numbers = tuple(map(operator.index, [value] if count == 1 else value))
    except TypeError:
        numbers = ()
    if len(numbers) != count or min(numbers) < least:
        raise InputError(f"The option {rule}, not {value!r}.")
    return numbers
