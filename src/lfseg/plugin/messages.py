"""Tell the user what happened, in one notification."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from napari.utils.notifications import show_error, show_info

from lfseg.core.errors import Cancelled, LightFieldError

_WORD_JOINER = "\u2060"
_READING_FLAG = re.compile(r"(?<= )--(?:no-)?(layout|grid|order|central|crop|shrink|linear|key)\b")
_WHERE = "See Open > With options."


def plain(text: str) -> str:
    """Text for a label or tooltip that would guess at markup. An invisible character breaks each tag."""
    return text.replace("<", f"<{_WORD_JOINER}").replace("&", f"&{_WORD_JOINER}")


def without_flags(text: str) -> str:
    """A reader's message with the options of Import in place of the command's flags."""
    return _READING_FLAG.sub(r"the option “\1”", re.sub(r" \(--order [^)]*\)", "", text))


def with_directions(text: str) -> str:
    """`without_flags`, and where to find any option that is named."""
    text = without_flags(text)
    return f"{text} {_WHERE}" if "the option “" in text else text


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
        show_error(plain(with_directions(str(error)) or "There is not enough memory."))
