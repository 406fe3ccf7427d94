"""The matte of a whole light field."""

import numpy as np

from lfseg.core.lazy import Array, PerView, view_of
from lfseg.core.progress import Progress
from lfseg.effects.inputs import ray_mask
from lfseg.effects.matting.one_view import solve
from lfseg.effects.pictures import stored
from lfseg.lightfield import LightField, View, as_field
from lfseg.scene import Scene, build_scene


def matte(
    field: LightField | Array,
    mask: Array,
    disparity: Scene | Array | None = None,
    *,
    progress: Progress = None,
) -> "Matte":
    """How much of each ray a mask's objects cover: their outline, as soft as it is in the views.

    Parameters
    ----------
    field
        A `LightField`, or an array ``(rows, cols, H, W)`` or ``(rows, cols, H, W, C)``.
    mask
        ``(H, W)`` for the centre view, or 4D: not 0 on the objects. It should be right to a pixel or two.
    disparity
        ``(H, W)`` or 4D; estimated if not given.
    progress
        Called as ``progress(stage, fraction)``. What it raises ends the call.

    Returns
    -------
    Matte
        ``(rows, cols, H, W)`` float32 in 0..1, and 0 in missing views. Views are made as they are indexed.
        Its ``foreground`` is the views with the background taken out of the objects' rim.

    Examples
    --------
    >>> from lfseg.samples import render_scene
    >>> scene = render_scene(grid=(3, 3), size=(48, 64))
    >>> alpha = matte(scene.field, scene.labels == 2, scene.disparity)
    >>> alpha.shape, alpha.foreground.shape
    ((3, 3, 48, 64), (3, 3, 48, 64, 3))
    """
    field = as_field(field)
    mask = field.check_rays(mask, "mask")
    return Matte(build_scene(field, disparity, progress), mask)


class Matte(PerView):
    """The alpha of every ray, ``(rows, cols, H, W)`` float32, made on demand."""

    def __init__(self, scene: Scene, mask: Array) -> None:
        self._scene, self._mask = scene, ray_mask(scene.field, mask, scene)
        super().__init__(scene.field.shape, np.float32, lambda row, col: self.split((row, col))[0])

    @property
    def foreground(self) -> PerView:
        """The objects' own colours, with the shape, dtype and scale of the views; 0 where alpha is."""
        views = self._scene.field.views
        return PerView(views.shape, views.dtype, lambda row, col: self.split((row, col))[1])

    def split(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """One view's alpha and foreground, for the cost of either."""
        scene, field = self._scene, self._scene.field
        mask = view_of(self._mask, *view) & ~field.missing[view]
        found, colours = solve(field, view, mask, scene.depth(view), scene.step), np.array(field.views[view])
        colours[np.divmod(found.mixed, mask.shape[1])] = stored(found.own, colours.dtype)
        colours[found.alpha == 0] = 0
        return found.alpha, colours
