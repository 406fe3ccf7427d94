"""Choose among the model's masks, each as it is and as depth and regions would mend it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from lfseg.edits.prompts import Kind, Mark
from lfseg.labelling.clicks.evidence import Evidence, Outline, Parts, bounds, iou

if TYPE_CHECKING:
    from lfseg.labelling.clicks.network import Masks

#: What each trait counts: for a lone click, for more marks, and toward the log odds of being an object.
#: ``python -m benchmarks.clicks.fitting`` fits them.
WEIGHTS: dict[str, dict[str, float]] = {
    "lone": {
        "consensus": 13.1,
        "central": 11.8,
        "salient": 11.6,
        "front": 4.1,
        "filled": 3.1,
        "snapped": -2.1,
        "defied": -5,
    },
    "more": {
        "trusted": 4,
        "stable": 6.0,
        "own choice": 2.8,
        "large": -2.5,
        "all sharp": 7.5,
        "front": 1.8,
        "salient": 4.0,
        "inner": -4.8,
        "snapped": -5.3,
        "regional": 2.1,
        "consensus": 5.0,
        "steady": 9.6,
    },
    "object": {"constant": -8, "trusted": 4, "salient": 5, "front": 3, "all sharp": 3},
}
_SAMPLES = 96  # along the longer side of a mask, to find its middle


class Candidate(NamedTuple):
    """A mask that the marks may mean."""

    mask: np.ndarray
    #: Which of the model's answers it comes from.
    source: int
    logits: np.ndarray
    traits: dict[str, float]


def merit(candidate: Candidate, purpose: str) -> float:
    """For one of the keys of `WEIGHTS`."""
    return sum(candidate.traits[name] * weight for name, weight in WEIGHTS[purpose].items())


def ranked(candidates: list[Candidate], lone: bool) -> list[Candidate]:
    """The likeliest first, for a `lone` click or for more."""
    return sorted(candidates, key=lambda each: -merit(each, "lone" if lone else "more"))


def candidates(
    evidence: Evidence, masks: "Masks", marks: Sequence[Mark], earlier: np.ndarray | None
) -> list[Candidate]:
    """From the model's `masks` for some marks, of which the first few gave the mask `earlier`."""
    found, box = [], box_of(marks)
    clicks = [mark for mark in marks if mark.kind <= Kind.INSIDE]
    answers = [enlarged(logits, evidence.depth.shape) for logits in masks.logits]
    for source, given in enumerate(answers):
        for kind, mask in mended(evidence, given, clicks):
            outline = evidence.measure(mask)
            traits = own_traits(masks, source, given, mask, outline) | {
                "constant": 1,
                "snapped": kind > 0,
                "filled": kind == 2,
                "regional": kind == 3,
                "consensus": sum(iou(mask, other) for other in answers) / len(answers),
                "central": _central(mask, outline, marks[0]) if len(marks) == 1 else 0,
                "steady": iou(mask, earlier) if earlier is not None else _fills(mask, box) if box else 0,
                "defied": sum(mask[y, x] != side for y, x, side in clicks),
            }
            found.append(Candidate(mask, source, masks.logits[source], traits))
    return found


def enlarged(logits: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """One of the model's answers as a mask of the whole picture."""
    return np.asarray(Image.fromarray(logits).resize((size[1], size[0]), Image.Resampling.BILINEAR)) > 0


def own_traits(
    masks: "Masks", source: int, given: np.ndarray, mask: np.ndarray, outline: Outline
) -> dict[str, float]:
    """The traits of a mask that do not depend on the marks."""
    logits, kept = masks.logits[source], iou(mask, given)
    return {
        "score": float(masks.scores[source]),
        "trusted": float(masks.scores[source]) * kept,
        "stable": np.count_nonzero(logits > 1) / max(np.count_nonzero(logits > -1), 1),
        "own choice": source == 0,
        "small": source == 1,
        "large": source == 3,
        "kept": kept,
        "size": np.log(outline.area / mask.size) / 3,
        "frame": outline.frame,
        "sharp": outline.sharp,
        "all sharp": outline.sharp**4,
        "front": outline.front,
        "contrast": outline.contrast,
        "salient": outline.salient,
        "inner": outline.inner / (outline.inner + 0.3),
    }


def mended(evidence: Evidence, mask: np.ndarray, clicks: Sequence[Mark]) -> Iterator[tuple[int, np.ndarray]]:
    """A mask as it is, snapped to the surfaces, with all of those clicked on, and snapped to the regions."""
    seen: list[np.ndarray] = []
    forms = [mask, *_snapped(evidence.surfaces, mask, clicks), _snapped(evidence.regions, mask, clicks)[1]]
    for kind, form in enumerate(forms):
        if form.any() and not any(np.array_equal(form, other) for other in seen):
            seen.append(form)
            yield kind, form


def _snapped(parts: Parts, mask: np.ndarray, clicks: Sequence[Mark]) -> tuple[np.ndarray, np.ndarray]:
    most = 2 * np.bincount(parts.ids[mask], minlength=len(parts.areas)) > parts.areas
    outside, inside = clicked = np.zeros((2, len(most)), bool)
    for y, x, side in clicks:
        clicked[int(side), parts.ids[y, x]] = True
    states = (
        (most & ~outside) * np.uint8(1) + (inside | most) * np.uint8(2) + (inside & ~outside) * np.uint8(4)
    )
    state = states.take(parts.ids)
    snapped = (state & 1 > 0) | (mask & (state > 1))
    return snapped, snapped | (state > 3)


def box_of(marks: Sequence[Mark]) -> tuple[slice, slice] | None:
    """The pixels of the box among some marks."""
    corners = [mark for mark in marks if mark.kind > Kind.INSIDE]
    return (slice(corners[0].y, corners[1].y + 1), slice(corners[0].x, corners[1].x + 1)) if corners else None


def _fills(mask: np.ndarray, box: tuple[slice, slice]) -> float:
    """How nearly a mask's bounds are the box."""
    share = 1.0
    for a, b in zip(bounds(mask), box, strict=True):
        share *= max(min(a.stop, b.stop) - max(a.start, b.start), 0) / (
            max(a.stop, b.stop) - min(a.start, b.start)
        )
    return share


def inset(mask: np.ndarray) -> np.ndarray:
    """How far each pixel is inside a mask."""
    return ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]


def middle(mask: np.ndarray) -> tuple[int, int]:
    """The thickest place of a mask, which is not empty."""
    rows, cols = bounds(mask)
    y, x = divmod(int(inset(mask[rows, cols]).argmax()), cols.stop - cols.start)
    return rows.start + y, cols.start + x


def _central(mask: np.ndarray, outline: Outline, click: Mark) -> float:
    """From 0 on a mask's outline to 1 at its thickest place, which is where people tend to click."""
    if not mask[click.y, click.x]:
        return 0
    rows, cols = bounds(mask)
    longer = max(rows.stop - rows.start, cols.stop - cols.start)
    step = max(
        min(longer // _SAMPLES + 1, int(outline.area / outline.length / 2)), longer // (3 * _SAMPLES), 1
    )
    (y, top), (x, left) = divmod(click.y - rows.start, step), divmod(click.x - cols.start, step)
    depths = inset(mask[rows, cols][top::step, left::step])
    return float(depths[y, x] / depths.max())
