"""Tell the user what happened, in one notification."""

from collections.abc import Iterator
from contextlib import contextmanager

from napari.utils.notifications import show_error, show_info

from lfseg.core.errors import Cancelled, LightFieldError

_WORD_JOINER = "\u2060"
_WHERE = "See Open > With options."


def plain(text: str) -> str:
    """Text for a label or tooltip that would guess at markup. An invisible character breaks each tag."""
    return text.replace("<", f"<{_WORD_JOINER}").replace("&", f"&{_WORD_JOINER}")


def worded(error: Exception, directions: bool = True) -> str:
    """An error with the options of Import in place of the command's flags, and where to find those."""
    if not isinstance(error, LightFieldError) or not error.options:
        return str(error)
    text = error.worded(lambda option: f"the option “{option.name}” {option.value}".strip())
    return f"{text} {_WHERE}" if directions else text


def tell(text: str) -> None:
    """Show a passing message."""
    show_info(plain(text))


@contextmanager
def reported() -> Iterator[None]:
    """Turn an error that the user can act on into a notification. Faults of our own keep their traceback."""
    try:
        yield
    except Cancelled:
        pass
    except (LightFieldError, OSError, MemoryError) as error:
        show_error(plain(worded(error) or "There is not enough memory."))
