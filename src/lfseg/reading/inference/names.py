"""What the names of files say: which belong together, and where each lies in the grid."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise, product
from pathlib import Path
from typing import NamedTuple

from lfseg.core.errors import FormatError, Option
from lfseg.core.staging import check_finished

_NUMBER = re.compile(r"([-+]*)([0-9]+(?:\.[0-9]+)?)")
_STAMP = re.compile(r"(?<!\d)20\d\d(\D?[0-3]\d){2}\D{0,4}[0-2]\d(\D?[0-5]\d){2}(\D?\d{3})?(?!\d)")
_ROWS = {"top": 0, "upper": 0, "up": 0, "bottom": 2, "lower": 2, "down": 2}
_COLS = {"left": 0, "right": 2}
_WORD = "|".join([*_ROWS, *_COLS, "centre", "center", "middle", "mid"])
_POSITION = re.compile(rf"(?<![a-z])({_WORD})(?:[-_ ]?({_WORD}))?(?![a-z])")
_SIDE, _SIDES = re.compile(r"(?<![a-z])[lr](?=$|/)"), {"l": "left", "r": "right"}
_SPARSEST = 10  # places of a grid for each view
#: What the frames that calibrate a lenslet image are called.
FRAME_NAMES = {"white": r"white|radiometr|flat|calib", "dark": r"dark|black|bias"}
_COMPANION = re.compile(
    r"depth|disparit|mask|label|segment|semantic|instance|object_?id|preview|thumb|scribble|confidence"
    r"|(?<![a-z])(disp|gt|seg|ids?|normals?|flow|alpha|weights?|conf|occ|epi|vis)(?![a-z])",
    re.IGNORECASE,
)
_SHOWN = 5


_Reading = Sequence[tuple[Fraction | int, ...]]


class Series(NamedTuple):
    """Files whose names differ only in their numbers."""

    #: The name in lower case, with ``#`` for each number.
    template: str
    files: list[Path]


class Column(NamedTuple):
    """The number at one place in the names of a series."""

    values: list[Fraction | int]
    #: The word just before it, if any.
    word: str
    digits: int
    in_folder: bool


class Placed(NamedTuple):
    """Files in row order, and their grid if the names give one. None is a missing view."""

    files: list[Path | None]
    grid: tuple[int, int] | None
    #: The number of the first file, where there is a regular running index.
    first: int | None = None


def is_companion(name: str) -> bool:
    """Whether a name speaks of something that lies beside views, such as depth, masks or previews."""
    return bool(_COMPANION.search(name))


def listed(names: Sequence[str], count: int = 0) -> str:
    """The first few of some names, for a message."""
    more = max(count, len(names)) - _SHOWN
    return ", ".join(names[:_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without those that systems hide or add, such as ``._a.png`` and ``__MACOSX``."""
    check_finished(folder)
    return sorted(
        entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX", "@eaDir"))
    )


def numbers(file: Path) -> tuple[Fraction | int, ...]:
    """The numbers in a file's name, each with the dash before it as its sign."""
    return tuple(_number(digits, "-" in sign) for sign, digits in _NUMBER.findall(file.stem))


def template(name: str) -> str:
    """A name in lower case, with ``#`` for each number and its sign."""
    return _NUMBER.sub("#", name.lower().strip().rstrip("_"))


def with_positions(name: str) -> str:
    """A name with words such as ``top_left`` spelled as a row and a column."""

    def spelled(found: re.Match[str]) -> str:
        row, col = (next((at[word] for word in found.groups() if word in at), 1) for at in (_ROWS, _COLS))
        return f"position{row}position{col}"

    return _POSITION.sub(spelled, _SIDE.sub(lambda found: _SIDES[found[0]], _parted(name)))


def find_series(files: Iterable[Path]) -> list[Series]:
    """Sort the files of each folder into series. The same views in two formats make two."""
    by_template = defaultdict(list)
    for file in sorted(files, key=lambda file: [*map(abs, numbers(file))]):
        by_template[file.parent, template(file.stem)].append(file)
    found = []
    for (_, name), members in by_template.items():
        repeated = len(set(map(numbers, members))) < len(members)
        by_suffix = defaultdict(list)
        for file in members:
            by_suffix[file.suffix.lower() if repeated else ""].append(file)
        found += [Series(name, part) for part in by_suffix.values()]
    return found


def columns(files: list[Path]) -> list[Column]:
    """The numbers in a series' names, and in those of its folders if there are several.

    A dash that every name has between a word or a number and the next number is no sign. A date with its
    time is one number: its turn among the others.
    """
    spread = len({file.parent for file in files}) > 1
    names = [f"{file.parent.name}/{file.stem}" if spread else file.stem for file in files]
    stamps = sorted({found[0] for name in names for found in _STAMP.finditer(name)})
    names = [_STAMP.sub(lambda found: str(bisect_left(stamps, found[0])), name) for name in names]
    if len(set(map(template, names))) > 1:
        names = list(map(with_positions, names))
    found = []
    for matches in zip(*map(_NUMBER.finditer, names), strict=False):
        before = _parted(names[0][: matches[0].start()])
        hyphens = min(match[1].count("-") for match in matches) if before[-1:].isalnum() else 0
        values = [_number(match[2], match[1].count("-") > hyphens) for match in matches]
        word = re.split(r"[\W\d_]", before.rstrip("_ .="))[-1]
        found.append(
            Column(values, word, min(len(match[2]) for match in matches), spread and "/" not in before)
        )
    return found


def is_one_field(files: list[Path]) -> bool:
    """Whether one or two of the numbers in the names tell all the files apart."""
    return any(len(set(reading)) == len(files) for reading in _readings(files))


def place(files: list[Path], grid: tuple[int, int] | None = None) -> Placed:
    """Put a series in row order. A gap in regular numbers is a missing view, unless the files fill `grid`."""
    if len(files) == 1:
        return Placed([*files], None)
    keys = list(zip(*(column.values for column in columns(files)), strict=True))
    for (key, first), (other, second) in pairwise(sorted(zip(keys, files, strict=True))):
        if key == other:
            raise FormatError(
                f"In {first.parent}, {first.name} and {second.name} name the same view. Remove one."
            )
    readings, regular = [], []
    for reading in (each for each in _readings(files) if len(set(each)) == len(files)):
        readings.append(reading)
        regular += [(shape, cells, reading) for cells, shape in _cells(reading)]
        if regular and math.prod(regular[-1][0]) == len(files):  # no other can have fewer gaps
            break
    if not readings:
        raise FormatError(
            f"{files[0].parent} holds more than one light field, from {files[0].name} to {files[-1].name}. "
            "Give ",
            Option("key"),
            " with a part of the names that only one of them has.",
        )
    shape, cells, reading = min(regular, key=lambda each: math.prod(each[0]), default=((), [], readings[0]))
    if not shape or (grid and math.prod(grid) == len(files) < math.prod(shape)):
        ranked = sorted(zip(reading, files, strict=True))
        for rest in (ranked[:-1], ranked[1:]):  # one stray number, far from a count without gaps
            if not grid and len(rest) > 3 and all(b[0] == (a[0][0] + 1,) for a, b in pairwise(rest)):
                return place([file for _, file in rest])
        return Placed([file for _, file in ranked], None)
    at = dict(zip(cells, files, strict=True))
    ordered = [at.get(cell) for cell in product(*map(range, shape))]
    return (
        Placed(ordered, (shape[0], shape[1]))
        if len(shape) == 2
        else Placed(ordered, None, int(min(reading)[0]))
    )


def _number(digits: str, negative: bool) -> Fraction | int:
    whole, _, decimals = digits.partition(".")
    value = int(whole + decimals) * (-1 if negative else 1)
    return Fraction(value, 10 ** len(decimals)) if decimals else value


def _parted(name: str) -> str:
    """In lower case, with an underscore between the words of ``topLeft``."""
    return re.sub("(?<=[a-z])(?=[A-Z][a-z])", "_", name).lower()


def _readings(files: list[Path]) -> Iterator[_Reading]:
    """The ways to take the numbers that vary: as row and column, a running index, ``RRCC`` or ``R.C``."""
    varying = [column.values for column in columns(files) if len(set(column.values)) > 1]
    yield from (list(zip(*pair, strict=True)) for pair in pairwise(varying))
    for values in varying:
        yield [(value,) for value in values]
        whole = all(value.denominator == 1 for value in values)
        yield from (
            [divmod(value, base) for value in values] for base in ((1000, 100, 10) if whole else (1,))
        )


def _cells(reading: _Reading) -> Iterator[tuple[list[tuple[int, ...]], list[int]]]:
    """Each file's place and the grid's shape, if the numbers are spaced as those of cameras are."""
    axes = [sorted(set(values)) for values in zip(*reading, strict=True)]
    if min(map(len, axes)) < 2:
        return
    lines = []
    for axis in axes:
        gaps = [after - before for before, after in pairwise(axis)]
        least = min(gaps)
        steps = [round(gap / least) for gap in gaps]
        if len(axes) == 1:  # a counter, which skips at most a row or two, and no time stamp
            counts = Counter(gaps)
            even = all(gap % least == 0 for gap in gaps) and counts[least] == max(counts.values())
            if not even or max(steps) ** 2 > 4 * sum(steps):
                return
        elif sum(steps) >= 2 * len(axis):
            if math.prod(map(len, axes)) > len(reading):
                return
            steps = [1] * len(steps)
        lines.append(dict(zip(axis, accumulate(steps, initial=0), strict=True)))
    shape = [max(line.values()) + 1 for line in lines]
    crossed = len(axes) == 1 or max(map(len, axes)) < len(reading)
    if crossed and math.prod(shape) <= _SPARSEST * len(reading):
        yield [tuple(line[value] for line, value in zip(lines, key, strict=True)) for key in reading], shape
