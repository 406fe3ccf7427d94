"""The errors that lfseg raises. Each message names the cause, and what to do about it where that is known."""


class LightFieldError(Exception):
    """The base of every error that lfseg raises on purpose."""


class InputError(LightFieldError, ValueError):
    """An array or an argument is not what the call needs."""


class FormatError(LightFieldError):
    """A file is missing, damaged, ambiguous, or not a light field."""


class LimitError(LightFieldError):
    """The input is past a stated limit, or does not fit in the memory at hand."""


class OutputError(LightFieldError):
    """A result cannot be written where, or in the form that, it was asked for."""


class Cancelled(LightFieldError):
    """Raise this from a progress callback to stop the call that reports to it."""
