"""Tell whether what a layer or an effect was made from has changed."""

from typing import Any


def same(these: tuple[Any, ...], those: tuple[Any, ...]) -> bool:
    """Whether two lists of inputs agree: plain values by equality, and arrays and the like by identity."""
    return len(these) == len(those) and all(
        a is b or (type(a) is type(b) and type(a) in (int, str, tuple, dict) and a == b)
        for a, b in zip(these, those, strict=True)
    )
