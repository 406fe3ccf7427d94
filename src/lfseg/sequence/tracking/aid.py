"""The pretrained model's second opinion on the tracker's masks. It sees each frame once."""

from collections.abc import Collection

import numpy as np
from scipy import ndimage, special

from lfseg.core.masks import bounds
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks import model
from lfseg.labelling.clicks.choice import enlarged
from lfseg.sequence.tracking.layer import overlap
from lfseg.sequence.tracking.moment import Moment
from lfseg.sequence.tracking.tracker import SMALL, Logits

_LEAST = 30  # pixels of an object that is worth asking about
_CONTEXT = 48  # pixels about the objects that the model sees
_UNSURE = 0.12  # the share of an object that has to be in doubt
# An answer counts from this IoU with the tracker's mask, and from this one that the model expects.
_SAME, _SURE = 0.6, 0.85
_OWN, _MODEL = 3.0, 6.0  # the greatest logits of the two opinions


def aided(name: str, numbers: Collection[int], moment: Moment, logits: Logits) -> Logits:
    """With the model's logits added to those of the objects in doubt, as far as it outlines the same."""
    asked = [number for number, (_, own) in logits.items() if number in numbers and _is_in_doubt(own)]
    if not asked:
        return logits
    masks = np.zeros((len(asked), *moment.size), bool)
    for mask, number in zip(masks, asked, strict=True):
        mask[logits[number][0]] = logits[number][1] > 0
    crop, network, logits = bounds(masks.max(0), _CONTEXT), model.load(name), dict(logits)
    encoding = network.encode(moment.field.picture(*moment.field.centre)[crop])
    for mask, number in zip(masks[:, *crop], asked, strict=True):
        # Given the mask itself, the model would hold on to whatever has leaked into it.
        (box, own), answers = logits[number], network.decode(encoding, _marks(mask))
        maps = np.stack([enlarged(each, mask.shape) for each in answers.logits])
        ious = ((maps > 0) & mask).sum((1, 2)) / ((maps > 0) | mask).sum((1, 2))
        best = int((answers.scores * np.minimum(ious, _SAME)).argmax())
        if ious[best] < _SAME or answers.scores[best] < _SURE:
            continue
        (here, there), own = overlap(box, crop), own.copy()
        own[here] = own[here].clip(-_OWN, _OWN) + (2 * maps[best][there]).clip(-_MODEL, _MODEL)
        logits[number] = box, own
    return logits


def _is_in_doubt(logits: np.ndarray) -> bool:
    area = (logits > 0).sum()
    return bool(area >= _LEAST and 2 * special.expit(-np.abs(logits)).sum() > _UNSURE * (area + SMALL))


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
