"""The files of a camera rig: spread over folders, named for their positions, or numbered by frame."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

from lfseg.reading.inference.names import Column, Series, columns, is_one_field, template, with_positions

#: The files of each frame by its number, and within it by what tells their cameras apart.
Takes = dict[int, dict[Hashable, Path]]

_CAMERA = r"cam(era)?|view(point)?|pos(ition)?"
_AXIS = r"row|col(umn)?|[rcxyuv]"
_FRAME = r"frame|take|time|shot|f"
_HOLDER = rf"{_CAMERA}|r?pi|node|sensor|device|row|col(umn)?|frame|take"
_PART = re.compile(rf"(?<![a-z])({_HOLDER})[\W_]?#|^([rcxyuvtf]?#[\W_]?)+$")
_LONGEST_SIDE = 100  # of a grid that is likelier than frames


class Split(NamedTuple):
    """The ways to part a series into frames, likeliest first, and whether it may as well be one grid."""

    ways: list[Takes]
    optional: bool


def joined(series: list[Series], frame_given: bool) -> list[Series]:
    """Make one series of those that differ only in a camera's, a row's or a frame's folder, or a position."""
    rigs = defaultdict(list)
    for each in series:
        file = each.files[0]
        folder, name = (template(with_positions(part)) for part in (file.parent.name, file.stem))
        # As left_0 to left_24 and right_0 to right_24 may be, a square count is a light field of its own.
        square = 9 <= len(each.files) == math.isqrt(len(each.files)) ** 2 and not frame_given
        name = each.template if square else name
        home = file.parent.parent / folder if _PART.search(folder) else file.parent
        rigs[home, name, file.suffix.lower()].append(each)
    return [
        Series(parts[0].template, [file for part in parts for file in part.files]) for parts in rigs.values()
    ]


def split(files: list[Path]) -> Split:
    """Which number in the names counts frames, as far as the names tell."""
    varying = [column for column in columns(files) if len(set(column.values)) > 1]
    folders = {file.parent for file in files}
    outer = [column.word for column in varying if column.in_folder]
    if len(files) > len(folders) and (len(outer) > 1 or any(re.fullmatch(_CAMERA, word) for word in outer)):
        return Split([_by_folder(files)], False)
    counters = [column for column in varying if _may_count_frames(column)]
    counters.sort(key=lambda column: (not re.fullmatch(_FRAME, column.word), -column.digits))
    ways = [_grouped(files, each.values, _cameras(files, each, varying)) for each in counters]
    if not ways or len(varying) < 2:
        return Split([], True)
    others = [column for column in varying if column is not counters[0]]
    worded = re.fullmatch(_FRAME, counters[0].word) and any(
        column.word or counters[0].in_folder for column in others
    )
    cameras = any(re.fullmatch(_CAMERA, column.word) for column in others) and counters[0].word
    if worded or cameras or others[0].word == "position" or not is_one_field(files):
        return Split(ways[:1], False)
    if max(map(len, ways)) > _LONGEST_SIDE:
        return Split([max(ways, key=len)], False)
    return Split([] if len(varying) > 2 else ways, True)


def frame_numbers(files: list[Path]) -> list[int]:
    """The number in the name of each file of a series that counts them, or else its turn."""
    counts = (each.values for each in columns(files) if len(set(each.values)) == len(files))
    whole = (values for values in counts if all(value.denominator == 1 and value >= 0 for value in values))
    return list(map(int, next(whole, range(len(files)))))


def _may_count_frames(column: Column) -> bool:
    repeated = 2 * len(set(column.values)) <= len(column.values) + 1
    whole = all(value.denominator == 1 and value >= 0 for value in column.values)
    return repeated and whole and not re.fullmatch(f"{_AXIS}|cam(era)?|position", column.word)


def _by_folder(files: list[Path]) -> Takes:
    """Frames by the number that the cameras share, or, where each has its own count, by their turn."""
    files = sorted(files, key=lambda file: file.parent)
    shared = [column for column in columns(files) if not column.in_folder and _may_count_frames(column)]
    turns = [turn for _, own in groupby(file.parent for file in files) for turn, _ in enumerate(own)]
    numbers = max((column.values for column in shared), key=lambda values: len(set(values)), default=[])
    return _grouped(
        files, numbers if len(set(numbers)) > max(turns) else turns, [file.parent for file in files]
    )


def _cameras(files: list[Path], counter: Column, varying: list[Column]) -> list[Hashable]:
    """The other numbers of each file, but for those that seldom return, as a time does."""
    steady = [
        each.values for each in varying if each is not counter and 2 * len(set(each.values)) <= len(files) + 1
    ]
    keys: list[Hashable] = list(zip(*steady, strict=True))
    if len(set(zip(counter.values, keys, strict=False))) == len(files):
        return keys
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return [next(turns[number]) for number in counter.values]


def _grouped(files: list[Path], numbers: Iterable[Any], cameras: Iterable[Hashable]) -> Takes:
    frames: Takes = defaultdict(dict)
    for file, number, camera in zip(files, numbers, cameras, strict=True):
        frames[int(number)][camera] = file
    return dict(sorted(frames.items()))
