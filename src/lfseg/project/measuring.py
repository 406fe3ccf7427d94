"""Objects in numbers and in space: a row of measurements for each, and the scene's points as a cloud."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from lfseg.core.lazy import Array, view_of
from lfseg.edits.store import Labels
from lfseg.lightfield import LightField, View
from lfseg.reading.mapping import to_files
from lfseg.scene import Scene

_RELIEF = 0.5  # of a view's width: how deep a cloud is made where the camera is not known


def measure(field: LightField, objects: Labels, disparity: Array, view: View) -> dict[int, dict[str, Any]]:
    """What `regionprops` finds for each object in a view, on its file. A box ends just past its object."""
    from skimage.measure import regionprops

    def on_file(rays: Array) -> np.ndarray:  # as labels, which are neither blended nor scaled
        return np.asarray(to_files(view_of(rays, *view), field, view=view))

    numbers, labels = np.unique(on_file(objects), return_inverse=True)
    depth, pixels, shrink = on_file(disparity), on_file(field.views).astype(float), field.source.shrink
    means = ["disparity", *(f"mean_{channel}" for channel in field.source.channels)]
    rows = {}
    for region in regionprops(labels + 1, np.dstack([depth * shrink, pixels])):
        if not (number := int(numbers[region.label - 1])):
            continue
        row = {
            "area": int(region.area),
            **dict(zip(("top", "left", "bottom", "right"), region.bbox, strict=True)),
        }
        if field.source.pixel_size:
            size = [side / shrink for side in field.source.pixel_size]
            row |= {"area_um2": region.area * size[0] * size[1]}
            row |= {
                f"centroid_{axis}_um": at * side
                for axis, at, side in zip("yx", region.centroid, size, strict=True)
            }
        values = [*region.centroid, *region.intensity_mean]
        if field.depth_scale:
            values.append(np.median(field.depth_scale.metres(depth[region.slice][region.image])))
        names = ["centroid_y", "centroid_x", *means, "metres"][: len(values)]
        rows[number] = row | dict(zip(names, map(float, values), strict=True))
    return rows


class Cloud(NamedTuple):
    """Points as the centre camera has them: x to the right, y down and z away from it."""

    #: ``(n, 3)`` float32 ``(x, y, z)``, ``(n, 3)`` uint8 sRGB, and ``(n,)`` int32 with 0 for no object.
    positions: np.ndarray
    colours: np.ndarray
    objects: np.ndarray
    #: The unit of the positions, in words.
    unit: str


def point_cloud(field: LightField, scene: Scene, objects: Labels, numbers: Collection[int] | None) -> Cloud:
    """The points of some objects, or all points. In metres, those at or past the horizon are left out."""
    points, owners = scene.points, np.zeros(len(scene), np.int32)
    for view in reversed(scene.views):
        owners[scene.shown(view)] = objects[view]
    (height, width), (top, left, _, _), shrink = field.source.size, field.source.area, field.source.shrink
    x, y = (
        (points.x + 0.5) * shrink + left - width / 2,
        (points.y + 0.5) * shrink + top - height / 2,
    )
    if field.depth_scale is None:
        far, near = np.percentile(points.disparity, (1, 99)).tolist()
        stretch = _RELIEF * field.size[1] * shrink / max(near - far, float(scene.step))
        z = -stretch * points.disparity
        unit = f"pixels, since the camera is not known; z is disparity times {-stretch:.6g}"
    else:
        focal, z = field.focal_length, field.depth_scale.metres(points.disparity)
        x, y = (each * np.nan_to_num(z, posinf=0) / (focal or width) for each in (x, y))
        unit = "metres" + ("" if focal else f" in z; x and y assume a focal length of {width} pixels")
    kept = np.isfinite(z) & (True if numbers is None else np.isin(owners, list(numbers)))
    return Cloud(np.column_stack([x, y, z]).astype(np.float32)[kept], points.colour[kept], owners[kept], unit)
