"""Choose among the model's masks, each as it is and as depth and regions would mend it."""

import json
import operator
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy
from PIL import Image

from lfseg.core.masks import bounds
from lfseg.edits.prompts import Mark, MarkKind
from lfseg.labelling.clicks.evidence import Evidence, iou
from lfseg.labelling.clicks.mending import box_of, forms, with_surfaces

if TYPE_CHECKING:
    from lfseg.labelling.clicks.network import Masks


class Traits(NamedTuple):
    """What speaks for a mask or against it, each from 0 to 1."""

    #: Its mean IoU with the answers, and how little the area of the likest depends on the threshold.
    consensus: float
    stable: float
    #: As in `Outline`.
    sharp: float
    front: float
    outlined: float
    inner: float
    #: Whether depth or regions have mended it.
    mended: float
    #: Whether it is the form of that name.
    regional: float
    extended: float
    #: How near the last click lies to the middle of all that it changes.
    central: float
    #: How well it fills the box, or else how little it changes that the last click did not ask for.
    steady: float


#: Written by ``python -m training clicks``.
MERITS = Path(__file__).with_name("merits.json")
_merits = json.loads(MERITS.read_text())
#: What each trait counts for a lone click and for more marks, and the least merit of an object that is found.
LONE, MORE, LEAST_MERIT = Traits(**_merits["lone"]), Traits(**_merits["more"]), _merits["least"]
_SLIP = 2  # pixels by which a mask may miss a click, and still be taken to agree with it
_HALF_INNER = 0.3
_SAMPLES = 8000  # pixels from which the middle of a mask is found


class Answer(NamedTuple):
    """A mask that the model, or a cut in its place, makes of some marks."""

    mask: np.ndarray
    #: As in `Traits`.
    stable: float = 1
    logits: np.ndarray | None = None


def answers_in(masks: "Masks", size: tuple[int, ...]) -> list[Answer]:
    """The model's, at the size of its picture."""
    return [Answer(enlarged(each, size) > 0, iou(each > 1, each > -1), each) for each in masks.logits]


class Candidate(NamedTuple):
    """A mask that the marks may mean."""

    mask: np.ndarray
    #: Which answer it comes from, or -1 for none, and its name among the `forms` of that.
    source: int
    form: str
    #: Of the answer that is most like it, from which the next turn goes on.
    logits: np.ndarray | None
    traits: Traits

    def merit(self, weights: Traits) -> float:
        return sum(map(operator.mul, self.traits, weights))


def ranked(candidates: list[Candidate], lone: bool) -> list[Candidate]:
    """The likeliest first, for a `lone` click or for more."""
    return sorted(candidates, key=lambda each: -each.merit(LONE if lone else MORE))


def candidates(
    evidence: Evidence, answers: Sequence[Answer], marks: Sequence[Mark], earlier: np.ndarray | None
) -> list[Candidate]:
    """The forms of some `answers` that defy the fewest marks. The first few marks gave `earlier`."""
    box, clicks = box_of(marks), [mark for mark in marks if mark.kind <= MarkKind.INSIDE]
    offered = []
    for source, answer in enumerate(answers):
        offered += [(source, *each) for each in forms(evidence, answer.mask, clicks, earlier).items()]
    # The model may not see what depth shows plainly, so one more candidate owes nothing to it.
    own = np.zeros(evidence.depth.shape, bool) if earlier is None else earlier
    offered += [(-1, "earlier", own), (-1, "surface", with_surfaces(evidence, own, clicks))]
    offered = [each for each in offered if each[2].any()]
    defied = [sum(_defies(mask, click) for click in clicks) for _, _, mask in offered]

    def candidate(source: int, form: str, mask: np.ndarray) -> Candidate:
        outline = evidence.measure(mask)
        central = _central(mask if earlier is None else mask ^ earlier, marks[-1])
        if earlier is None:
            steady = _fills(mask, box) if box else 0
        else:
            steady = 1 - (1 - iou(mask, earlier)) * (1 - central)
        overlaps = np.array([iou(mask, other.mask) for other in answers])
        likest = answers[int(overlaps.argmax())]
        traits = Traits(
            consensus=overlaps.mean(),
            stable=likest.stable,
            sharp=outline.sharp,
            front=outline.front,
            outlined=outline.outlined,
            inner=outline.inner / (outline.inner + _HALF_INNER),
            mended=form not in ("given", "local", "earlier"),
            regional=form == "regional",
            extended=form == "extended",
            central=central,
            steady=steady,
        )
        return Candidate(mask, source, form, likest.logits, traits)

    return [candidate(*each) for each, count in zip(offered, defied, strict=True) if count == min(defied)]


def _defies(mask: np.ndarray, click: Mark) -> bool:
    y, x, side = click
    return side not in mask[max(y - _SLIP, 0) : y + _SLIP + 1, max(x - _SLIP, 0) : x + _SLIP + 1]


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
    return scipy.ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]


def middle(mask: np.ndarray) -> tuple[int, int]:
    """The thickest place of a mask, which is not empty."""
    rows, cols = bounds(mask)
    y, x = divmod(int(inset(mask[rows, cols]).argmax()), cols.stop - cols.start)
    return rows.start + y, cols.start + x


def _central(mask: np.ndarray, click: Mark) -> float:
    """From 0 on a mask's outline to 1 at its thickest place, which is where people tend to click."""
    if click.kind > MarkKind.INSIDE or not mask[click.y, click.x]:
        return 0
    rows, cols = bounds(mask)
    step = round((mask[rows, cols].size / _SAMPLES) ** 0.5) or 1
    (y, top), (x, left) = divmod(click.y - rows.start, step), divmod(click.x - cols.start, step)
    depths = inset(mask[rows, cols][top::step, left::step])
    return float(depths[y, x] / depths.max())
