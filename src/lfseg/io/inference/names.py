"""What the names of files say: which belong together, and where each lies in the grid."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from lfseg.core.errors import FormatError

_NUMBER = re.compile(r"(?:(?<![^_ ])-)?[0-9]+")
_GANTRY_POSITION = re.compile(r"(_-?[0-9]+\.[0-9]+){2}_?$")
#: What the frames that calibrate a lenslet image are called.
FRAME_NAMES = {"white": r"white|radiometr|flat|calib", "dark": r"dark|black|bias"}
_COMPANION = re.compile(
    r"depth|disparit|mask|label|segment|semantic|instance|object_?id|preview|thumb|scribble|confidence"
    r"|(?<![a-z])(disp|gt|seg|ids?|normals?|flow|alpha|weights?|conf|occ|epi|vis)(?![a-z])",
    re.IGNORECASE,
)
_SHOWN = 5


class Series(NamedTuple):
    """Files of one folder whose names differ only in their numbers, sorted by those."""

    #: The name in lower case, with ``#`` for each number.
    template: str
    files: list[Path]


class Placed(NamedTuple):
    """Files in row order, and their grid if the names give one. None is a missing view."""

    files: list[Path | None]
    grid: tuple[int, int] | None


def is_companion(name: str) -> bool:
    """Whether a name speaks of something that lies beside views, such as depth, masks or previews."""
    return bool(_COMPANION.search(name))


def listed(names: Sequence[str], count: int = 0) -> str:
    """The first few of some names, for a message."""
    more = max(count, len(names)) - _SHOWN
    return ", ".join(names[:_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without those that systems hide or add, such as ``._a.png`` and ``__MACOSX``."""
    return sorted(
        entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX", "@eaDir"))
    )


def numbers(file: Path) -> tuple[int, ...]:
    """The whole numbers in a file's name."""
    return tuple(map(int, _NUMBER.findall(_stem(file))))


def find_series(files: Iterable[Path]) -> list[Series]:
    """Sort files into series. The same views in two formats make two."""
    by_template = defaultdict(list)
    for file in sorted(files, key=numbers):
        by_template[file.parent, _NUMBER.sub("#", _stem(file))].append(file)
    found = []
    for (_, template), members in by_template.items():
        repeated = len(set(map(numbers, members))) < len(members)
        by_suffix = defaultdict(list)
        for file in members:
            by_suffix[file.suffix.lower() if repeated else ""].append(file)
        found += [Series(template, part) for part in by_suffix.values()]
    return found


def place(files: list[Path], grid: tuple[int, int] | None = None) -> Placed:
    """Put a series in row order. A gap in the numbers is a missing view, unless the files fill `grid`."""
    folder = files[0].parent
    for first, second in pairwise(files):
        if numbers(first) == numbers(second):
            raise FormatError(f"In {folder}, {first.name} and {second.name} name the same view. Remove one.")
    columns = [column for column in zip(*map(numbers, files), strict=True) if len(set(column)) > 1]
    readings = [reading for reading in _readings(columns) if len(set(reading)) == len(files)]
    if not readings:
        if len(files) == 1:
            return Placed([*files], None)
        raise FormatError(
            f"{folder} holds more than one light field, from {files[0].name} to {files[-1].name}. "
            "Give --key with a part of the names that only one of them has."
        )
    indices = min(readings, key=_places)
    axes = _axes(indices)
    ordered = [file for _, file in sorted(zip(indices, files, strict=True))]
    absent = _places(indices) - len(files)
    if absent and grid and math.prod(grid) == len(files):
        return Placed([*ordered], None)
    if absent > 4 * len(files):
        raise FormatError(
            f"The numbers of the {len(files)} pictures in {folder}, {ordered[0].name} to {ordered[-1].name}, "
            "form no grid: most would be missing. If they are all the views of a light field, give --grid."
        )
    at = dict(zip(indices, files, strict=True))
    return Placed(
        [at.get(index) for index in product(*axes)], (len(axes[0]), len(axes[1])) if len(axes) == 2 else None
    )


def _stem(file: Path) -> str:
    return _GANTRY_POSITION.sub("", file.stem.strip().lower())


def _readings(columns: list[tuple[int, ...]]) -> list[list[tuple[int, ...]]]:
    """The ways to take the numbers that vary: as row and column, as a running index, or as ``RRCC``."""
    readings: list[list[tuple[int, ...]]] = [list(zip(*pair, strict=True)) for pair in pairwise(columns)]
    for column in columns:
        readings.append([(number,) for number in column])
        readings += [[divmod(number, base) for number in column] for base in (1000, 100, 10)]
    return readings


def _axes(indices: Collection[tuple[int, ...]]) -> list[range]:
    """The evenly spaced values on each axis that cover the indices."""
    return [
        range(min(values), max(values) + 1, math.gcd(*(value - values[0] for value in values)) or 1)
        for values in zip(*indices, strict=True)
    ]


def _places(indices: Collection[tuple[int, ...]]) -> int:
    """How many views the covering grid has. Time stamps may make that more than ``len`` can count."""
    return math.prod((axis[-1] - axis[0]) // axis.step + 1 for axis in _axes(indices))
