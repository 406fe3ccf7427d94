"""Carry the centre view's labels through frames, as layers that move and hide each other."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from scipy import special

from lfseg.core.masks import Crop
from lfseg.core.threads import thread_map
from lfseg.sequence.tracking.cues import claim, contest
from lfseg.sequence.tracking.judge import judged
from lfseg.sequence.tracking.layer import DISPARITY, EXTENT, Layer, box_about
from lfseg.sequence.tracking.moment import Moment
from lfseg.sequence.tracking.motion import NEARER, Forecast, forecast
from lfseg.sequence.tracking.remembering import coasted, object_layer, rest_layer

#: For each object, a box and the logits that its pixels are the object's.
Logits: TypeAlias = dict[int, tuple[Crop, np.ndarray]]
#: Gives an object's logits: ``(number, box, cues)``.
Judge: TypeAlias = Callable[[int, Crop, np.ndarray], np.ndarray]
#: Gives a second opinion on the logits of a frame.
Aid: TypeAlias = Callable[[Moment, Logits], Logits]

_ABSENT = -8.0  # the logit of what a user has left out of an object
SMALL = 100  # pixels added to each area, so that the last sliver of an object raises little doubt


class Tracked(NamedTuple):
    """The centre view's labels in one frame."""

    labels: np.ndarray
    #: For each object, about the share of it that is in doubt, and why.
    doubts: dict[int, tuple[float, str]]


class Tracker(NamedTuple):
    """A layer for each object, and one for all the rest, which has the label `rest`."""

    rest: int = 0
    judge: Judge = lambda number, box, cues: judged(cues)
    layers: Mapping[int, Layer] = MappingProxyType({})

    def step(
        self, moment: Moment, given: np.ndarray, fixed: Collection[int] = (), aid: Aid | None = None
    ) -> tuple[Self, Tracked]:
        """Go on to the next frame, in which the `fixed` objects lie as in the `given` labels."""
        forecasts = self._forecasts(moment)
        logits = self._logits(moment, forecasts, fixed)
        logits = aid(moment, logits) if aid else logits
        for number in {*fixed} - {self.rest}:
            if (mask := given == number).any():
                box = box_about(mask, np.zeros(2), moment.size)
                logits[number] = box, np.where(mask[box], np.inf, _ABSENT)
        labels, best = np.full(moment.size, self.rest, np.int32), np.zeros(moment.size)
        for number, (box, values) in logits.items():
            wins = values > best[box]
            labels[box][wins], best[box][wins] = number, values[wins]

        rest = self.rest
        layers = {rest: rest_layer(moment, labels == rest, self.layers.get(rest), forecasts.get(rest))}
        doubts = {}
        for number in sorted({*self.layers, *logits} - {rest}):
            old, foretold, shown = self.layers.get(number), forecasts.get(number), np.zeros(moment.size, "f4")
            if number in logits:
                box, values = logits[number]
                shown[box] = special.expit(values) * np.isin(labels[box], (number, rest))
            if foretold:
                doubts[number] = _doubt(moment, foretold, shown[foretold.box])
            if (shown > 0.5).any():
                layers[number] = object_layer(moment, shown, labels != rest, old, foretold, number in fixed)
            elif old and number not in fixed:  # or else the user has said that it is not there
                layers[number] = coasted(old, moment.size)
        return self._replace(layers=layers), Tracked(labels, doubts)

    def save(self, file: Path) -> None:
        arrays = {
            f"{name} {k}": each for k, layer in self.layers.items() for name, each in layer._asdict().items()
        }
        with file.open("wb") as stream:
            np.savez(stream, numbers=list(self.layers), **arrays)

    def loaded(self, file: Path) -> Self:
        """With the layers that `save` wrote."""
        with np.load(file) as stored:
            numbers = stored["numbers"].tolist()
            return self._replace(
                layers={k: Layer(*(stored[f"{n} {k}"] for n in Layer._fields)) for k in numbers}
            )

    def _forecasts(self, moment: Moment) -> dict[int, Forecast]:
        if not self.layers:
            return {}
        behind = forecast(self.layers[self.rest], moment, None)
        assert behind is not None
        novel = moment.disparity - behind.maps[..., DISPARITY] > NEARER * moment.step
        objects = [number for number in self.layers if number != self.rest]
        found = thread_map(lambda number: forecast(self.layers[number], moment, novel), objects)
        return {self.rest: behind} | {
            number: each for number, each in zip(objects, found, strict=True) if each
        }

    def _logits(self, moment: Moment, forecasts: dict[int, Forecast], fixed: Collection[int]) -> Logits:
        claims = {
            number: claim(moment, each.box, each.maps, self.layers[number].histogram)
            for number, each in forecasts.items()
            if number != self.rest
        }

        def judge(number: int) -> tuple[Crop, np.ndarray]:
            box, others = claims[number].box, [each for other, each in claims.items() if other != number]
            behind = claim(moment, box, forecasts[self.rest].maps[box], self.layers[self.rest].histogram)
            return box, self.judge(number, box, contest(moment, claims[number], behind, others))

        free = [number for number in claims if number not in fixed]
        return dict(zip(free, thread_map(judge, free), strict=True))


def _doubt(moment: Moment, foretold: Forecast, shown: np.ndarray) -> tuple[float, str]:
    """How far an object's mask is unsure, or differs from what was foretold and is not hidden."""
    box, maps = foretold[:2]
    due = maps[..., EXTENT] * (moment.disparity[box] - maps[..., DISPARITY] < moment.step)
    area = float(np.maximum(shown, due).sum()) + SMALL
    doubt, reason = max(
        (float(2 * np.minimum(shown, 1 - shown).sum()) / area, "its outline is unsure"),
        (float(np.maximum(due - shown, 0).sum()) / area, "it has shrunk or gone, though nothing hides it"),
        (float(np.maximum(shown - maps[..., EXTENT], 0).sum()) / area, "it has grown suddenly"),
    )
    return min(doubt, 1.0), reason
