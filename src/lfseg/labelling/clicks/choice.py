"""Choose among the model's masks, each as it is and as depth and regions would mend it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from lfseg.edits.prompts import Kind, Mark
from lfseg.labelling.clicks.evidence import Evidence, Outline, bounds, iou
from lfseg.labelling.clicks.mending import box_of, forms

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
    answers = [enlarged(logits, evidence.depth.shape) > 0 for logits in masks.logits]
    for source, (given, logits, score) in enumerate(zip(answers, *masks, strict=True)):
        stable = np.count_nonzero(logits > 1) / max(np.count_nonzero(logits > -1), 1)
        for form, mask in forms(evidence, given, clicks, earlier).items():
            outline, kept = evidence.measure(mask), iou(mask, given)
            traits = {
                "constant": 1,
                "score": float(score),
                "trusted": float(score) * kept,
                "stable": stable,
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
                "snapped": form not in ("given", "local"),
                "filled": form == "filled",
                "regional": form == "regional",
                "local": form == "local",
                "consensus": sum(iou(mask, other) for other in answers) / len(answers),
                "central": _central(mask, outline, marks[0]) if len(marks) == 1 else 0,
                "steady": iou(mask, earlier) if earlier is not None else _fills(mask, box) if box else 0,
                "defied": sum(mask[y, x] != side for y, x, side in clicks),
            }
            found.append(Candidate(mask, source, logits, traits))
    return found


def enlarged(logits: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """One of the model's answers at the size of its picture."""
    return np.asarray(Image.fromarray(logits).resize((size[1], size[0]), Image.Resampling.BILINEAR))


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
