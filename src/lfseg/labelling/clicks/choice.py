"""Choose among the model's masks, each as it is and as depth and regions would mend it."""

import operator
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


class Traits(NamedTuple):
    """What speaks for a mask or against it. Most are from 0 to 1."""

    #: Its mean IoU with the model's answers, and how little the area of its own depends on the threshold.
    consensus: float
    stable: float
    #: As in `Outline`.
    salient: float
    inner: float
    #: Whether it is one of the mended forms. If so: whether all its outline is sharp, and `inner` again.
    mended: float
    mended_sharp: float
    mended_inner: float
    #: Whether it is the form of that name.
    regional: float
    local: float
    #: How near its middle a lone click lies.
    central: float
    #: How well it agrees with the earlier mask or the box, and the number of clicks that it defies.
    steady: float
    defied: float


# What each counts for a lone click, and for more marks. `python -m benchmarks.clicks.fitting` fits them.
LONE = Traits(7.5, 1.5, 6, 0, -1, 4, -4.5, 0.8, 0, 6.2, 0, 0)
MORE = Traits(7, 2, 3.2, -2, -1.5, 3, -2, 0, -0.7, 0, 8.7, -0.5)
_HALF_INNER = 0.3
_SAMPLES = 96  # along the longer side of a mask, to find its middle


class Candidate(NamedTuple):
    """A mask that the marks may mean."""

    mask: np.ndarray
    #: Which of the model's answers it comes from.
    source: int
    logits: np.ndarray
    traits: Traits

    def merit(self, weights: Traits) -> float:
        return sum(map(operator.mul, self.traits, weights))


def ranked(candidates: list[Candidate], lone: bool) -> list[Candidate]:
    """The likeliest first, for a `lone` click or for more."""
    return sorted(candidates, key=lambda each: -each.merit(LONE if lone else MORE))


def best_forms(ranking: list[Candidate]) -> list[Candidate]:
    """Of some ranked candidates, the first from each of the model's answers."""
    sources = [each.source for each in ranking]
    return [ranking[sources.index(source)] for source in dict.fromkeys(sources)]


def candidates(
    evidence: Evidence, masks: "Masks", marks: Sequence[Mark], earlier: np.ndarray | None
) -> list[Candidate]:
    """From the model's `masks` for some marks, of which the first few gave the mask `earlier`."""
    found, box = [], box_of(marks)
    clicks = [mark for mark in marks if mark.kind <= Kind.INSIDE]
    answers = [enlarged(logits, evidence.depth.shape) > 0 for logits in masks.logits]
    for source, (given, logits) in enumerate(zip(answers, masks.logits, strict=True)):
        stable = np.count_nonzero(logits > 1) / max(np.count_nonzero(logits > -1), 1)
        for form, mask in forms(evidence, given, clicks, earlier).items():
            outline, mended = evidence.measure(mask), form not in ("given", "local")
            traits = Traits(
                consensus=sum(iou(mask, other) for other in answers) / len(answers),
                stable=stable,
                salient=outline.salient,
                inner=(inner := outline.inner / (outline.inner + _HALF_INNER)),
                mended=mended,
                mended_sharp=mended * outline.sharp**4,
                mended_inner=mended * inner,
                regional=form == "regional",
                local=form == "local",
                central=_central(mask, outline, marks[0]) if len(marks) == 1 else 0,
                steady=iou(mask, earlier) if earlier is not None else _fills(mask, box) if box else 0,
                defied=sum(mask[y, x] != side for y, x, side in clicks),
            )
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
