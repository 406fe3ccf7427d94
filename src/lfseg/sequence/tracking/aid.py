"""The pretrained model's second opinion on the tracker's masks. It sees each frame once."""

from collections.abc import Collection

import numpy as np
from scipy import ndimage

from lfseg.core.masks import bounds
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks import model
from lfseg.labelling.clicks.choice import enlarged
from lfseg.sequence.tracking.layer import overlap
from lfseg.sequence.tracking.moment import Moment
from lfseg.sequence.tracking.tracker import Logits

_LEAST = 30  # pixels of an object that is worth asking about
_CONTEXT = 48  # pixels about the objects that the model sees
_WEIGHT, _MOST = 1.0, 4.0


def aided(name: str, numbers: Collection[int], moment: Moment, logits: Logits) -> Logits:
    """With the model's logits added to those of some objects, as far as it outlines the same thing."""
    asked = [number for number in logits if number in numbers and (logits[number][1] > 0).sum() >= _LEAST]
    if not asked:
        return logits
    masks = np.zeros((len(asked), *moment.size), bool)
    for mask, number in zip(masks, asked, strict=True):
        mask[logits[number][0]] = logits[number][1] > 0
    crop, network, logits = bounds(masks.any(0), _CONTEXT), model.load(name), dict(logits)
    encoding = network.encode(moment.field.picture(*moment.field.centre)[crop])
    for mask, number in zip(masks[:, *crop], asked, strict=True):
        (box, own), answers = logits[number], network.decode(encoding, _marks(mask), mask).logits
        answers = np.stack([enlarged(each, mask.shape) for each in answers])
        ious = ((answers > 0) & mask).sum((1, 2)) / ((answers > 0) | mask).sum((1, 2))
        (here, there), own = overlap(box, crop), own.copy()
        own[here] += _WEIGHT * ious.max() ** 2 * answers[ious.argmax()][there].clip(-_MOST, _MOST)
        logits[number] = box, own
    return logits


def _marks(mask: np.ndarray) -> list[Mark]:
    """A box round a mask, and a click on its thickest part."""
    rows, cols = bounds(mask)
    inner = ndimage.distance_transform_edt(np.pad(mask[rows, cols], 1))
    y, x = map(int, np.unravel_index(inner.argmax(), inner.shape))
    return [
        Mark(rows.start, cols.start, MarkKind.TOP_LEFT),
        Mark(rows.stop - 1, cols.stop - 1, MarkKind.BOTTOM_RIGHT),
        Mark(rows.start + y - 1, cols.start + x - 1, MarkKind.INSIDE),
    ]
