"""Ask the model again in the matched outer views, about the parts that the clicked view cannot see."""

import numpy as np

from lfseg.core.masks import grown
from lfseg.core.progress import Progress, report, span
from lfseg.edits.clicked import ADDED, LEFT
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.carry import Carried
from lfseg.labelling.clicks.choice import enlarged, middle
from lfseg.labelling.clicks.encodings import Encodings
from lfseg.labelling.clicks.evidence import iou
from lfseg.lightfield import View
from lfseg.scene import Scene

_BESIDE = 8  # pixels
_WORTH_ASKING = 0.01  # of the object's area in a view: the hidden points on it, or beside it at its depth
_AGREES = (
    0.85  # the IoU with the carried object, where the clicked view sees both, of an answer that is heeded
)
_SURE = 2.0  # the logit from which it overrules what was carried


def views_to_ask(scene: Scene, clicked: View) -> list[View]:
    """The other views that were matched. On a narrow rig there is only the centre, which adds too little."""
    return [view for view in scene.views if view in scene.outlined and view != clicked] * (
        len(scene.outlined) > 1
    )


def asked_again(
    scene: Scene, clicked: View, encodings: Encodings, model: str, progress: Progress, carried: Carried
) -> Carried:
    """The `carried` changes of a click, with the hidden points that the model adds or takes away."""
    views, ids = views_to_ask(scene, clicked), carried.ids.copy()
    inside, outside = np.zeros((2, len(ids)), bool)
    for turn, view in enumerate(views if ADDED in carried.values else ()):
        report(
            part := span(progress, turn / len(views), (turn + 1) / len(views)), "Asking the model again", 0
        )
        changes, index = carried.drawn(scene, view)
        mask, hidden = (changes == ADDED) | (changes == LEFT), index >= index.size
        if not (seen := mask & ~hidden).any():
            continue
        # What shows through a hole that the model closes lies at another depth.
        depth = carried.points.disparity.take(index)
        level = hidden & (depth > depth[seen].min() - scene.step) & (depth < depth[seen].max() + scene.step)
        if np.count_nonzero((hidden & mask) | (level & grown(mask, _BESIDE))) < _WORTH_ASKING * mask.sum():
            continue
        network, encoding = encodings.of(model, view, np.s_[0 : len(mask), 0 : mask.shape[1]], part)
        answers = network.decode(encoding, [Mark(*middle(seen), MarkKind.INSIDE)], mask).logits
        fits = (
            (iou((each > 0) & ~hidden, seen), each) for each in (enlarged(a, mask.shape) for a in answers)
        )
        agreement, logits = max(fits, key=lambda fit: fit[0])
        if agreement > _AGREES:
            inside[index[level & (logits > _SURE)]] = True
            outside[index[hidden & (logits < -_SURE)]] = True
    # A point at a wrong depth falls on the object in one view, and beside it in another.
    held, (nothing, added) = carried.values.take(ids), carried.values.searchsorted([0, ADDED])
    ids[inside & ~outside & (held == 0)], ids[outside & (held == ADDED)] = added, nothing
    return carried._replace(ids=ids)
