"""Place the boundaries between one view's labels, pixel by pixel."""

import numpy as np

from lfseg.core.masks import near_boundaries
from lfseg.core.progress import Progress
from lfseg.labelling.outlines.matting import RADIUS, matte
from lfseg.lightfield import View
from lfseg.scene import Scene

# A ray heeds those within 4 pixels: a smaller disc lets an outline follow the noise where the edge is faint.
_ABOUT = np.array([at for at in np.argwhere(np.ones((9, 9))) - 4 if 0 < at @ at <= 17 and at.sum() % 2])
_STIFFNESS = (0.9 / np.hypot(*_ABOUT.T)).astype(np.float32)[:, None]  # nats for parting two of them
_ROUNDS = 12
_MOST_PRECISION = 32.0  # of a ray's share, so that its neighbours can outvote it


def sharpen(
    scene: Scene,
    labels: np.ndarray,
    fixed: np.ndarray,
    use_depth: bool = True,
    progress: Progress = None,
    view: View | None = None,
) -> np.ndarray:
    """Move the boundaries of a view's int32 labels to where the views show them. `fixed` pixels stay."""
    pixels = near_boundaries(labels, RADIUS)
    pixels = pixels[~np.isin(pixels, fixed, kind="table")]
    rivals, share, precision = matte(scene, labels, pixels, use_depth, progress, view)
    held, (height, width), (y, x) = labels.take(pixels), labels.shape, np.divmod(pixels, labels.shape[1])
    about = (y + _ABOUT[:, :1]).clip(0, height - 1) * width + (x + _ABOUT[:, 1:]).clip(0, width - 1)
    instead, moved = labels.copy(), np.zeros(labels.size, np.float32)
    instead.put(pixels, rivals)
    # A neighbour pulls toward the rival or away from it, by the label that it keeps or that it moves to.
    if_kept, if_moved = (
        _STIFFNESS * (np.float32(each.take(about) == rivals) - (each.take(about) == held))
        for each in (labels, instead)
    )
    evidence = (share - 0.5) * np.minimum(precision, _MOST_PRECISION) + if_kept.sum(axis=0)
    for _ in range(_ROUNDS):  # mean field
        lead = evidence + ((if_moved - if_kept) * moved.take(about)).sum(axis=0)
        moved[pixels] = (moved[pixels] + np.clip(0.5 + lead / 4, 0, 1)) / 2
    return np.where(moved.reshape(labels.shape) > 0.5, instead, labels)
