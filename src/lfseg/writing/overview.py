"""Pictures that set a view beside its results."""

from collections.abc import Callable

import numpy as np

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array, view_of
from lfseg.lightfield import LightField, as_field

_CONTOUR = np.array([255, 221, 0], np.uint8)
_MARK = (0, 200, 255)
_PAPER = 24
_GAP = 6
_EPI_THICKNESS = 72  # pixels that the views of an EPI share
_SMALLEST = 384  # smaller views are enlarged, so that contours stay thin
_FAR_TO_NEAR = np.array([[20, 16, 60], [110, 30, 120], [215, 75, 85], [250, 165, 70], [252, 245, 190]])


def overview(field: LightField | Array, labels: Array, disparity: Array | None = None) -> np.ndarray:
    """An RGB picture in which to judge a result at a glance.

    Below the centre view lies the EPI of its middle row of pixels, and to its right that of its middle
    column; ticks mark both. Where labels agree across views, their contours follow the EPIs' slanted lines.
    `disparity` adds the same panels in colours, with the near bright.
    """
    field = as_field(field)
    if len(field.check_rays(labels, "labels").shape) != 4:
        raise InputError(f"An overview needs the labels of all views, of shape {field.shape}.")
    zoom = max(1, _SMALLEST // max(field.size))
    pictures = _panels(field, field.picture, zoom)
    regions = _panels(field, lambda row, col: view_of(labels, row, col), zoom)
    sheets = [_sheet([_outlined(*pair) for pair in zip(pictures, regions, strict=True)])]
    if disparity is not None:
        whole = len(field.check_rays(disparity, "disparity").shape) == 4
        centre = view_of(disparity, *field.centre) if whole else np.asarray(disparity)
        maps = _panels(field, lambda row, col: view_of(disparity, row, col) if whole else centre, zoom)
        shown = [_coloured(_nearness(each, centre)) for each in maps]
        sheets.append(
            _sheet(shown if whole else [shown[0], *(np.full_like(each, _PAPER) for each in shown[1:])])
        )
    return np.concatenate(sheets, axis=1)


def colour_and_depth(picture: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    """An RGB picture with its disparity to the right, from far in black to near in white."""
    grey = np.rint(255 * np.nan_to_num(_nearness(disparity, disparity)).clip(0, 1)).astype(np.uint8)
    return np.hstack([picture, np.dstack([grey] * 3)])


def _nearness(disparity: np.ndarray, centre: np.ndarray) -> np.ndarray:
    known = centre[np.isfinite(centre)]
    low, high = np.percentile(known, (1, 99)) if known.size else (0, 0)
    return (disparity - low) / (high - low or 1)


def _panels(field: LightField, view: Callable[[int, int], np.ndarray], zoom: int) -> list[np.ndarray]:
    """The centre view and its two EPIs, enlarged. An EPI across a single view is empty."""
    (rows, cols), (row, col), (height, width) = field.grid, field.centre, field.size
    across = np.stack([view(row, each)[height // 2] for each in range(cols)])
    down = np.stack([view(each, col)[:, width // 2] for each in range(rows)], axis=1)
    thickness = [max(1, _EPI_THICKNESS // count) * (count > 1) for count in (cols, rows)]
    return [
        view(row, col).repeat(zoom, 0).repeat(zoom, 1),
        across.repeat(thickness[0], 0).repeat(zoom, 1),
        down.repeat(zoom, 0).repeat(thickness[1], 1),
    ]


def _outlined(picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    edges = np.zeros(labels.shape, bool)
    edges[1:] = labels[1:] != labels[:-1]
    edges[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    return np.where(edges[..., None], _CONTOUR, picture)


def _coloured(nearness: np.ndarray) -> np.ndarray:
    stops = np.linspace(0, 1, len(_FAR_TO_NEAR))
    channels = [np.interp(np.nan_to_num(nearness), stops, channel) for channel in _FAR_TO_NEAR.T]
    return np.stack(channels, axis=-1).astype(np.uint8)


def _sheet(panels: list[np.ndarray]) -> np.ndarray:
    view, across, down = panels
    bottom, right = _GAP + view.shape[0], _GAP + view.shape[1]
    shape = bottom + _GAP + len(across) + _GAP, right + _GAP + down.shape[1] + _GAP
    sheet = np.full((*shape, 3), _PAPER, np.uint8)
    if across.size:
        sheet[_GAP + view.shape[0] // 2, : right + _GAP] = _MARK
    if down.size:
        sheet[: bottom + _GAP, _GAP + view.shape[1] // 2] = _MARK
    sheet[_GAP:bottom, _GAP:right] = view
    sheet[bottom + _GAP : -_GAP, _GAP:right] = across
    sheet[_GAP:bottom, right + _GAP : -_GAP] = down
    return sheet
