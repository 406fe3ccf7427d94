"""Strokes of many kinds, as users draw them, made from true labels."""

import functools

import numpy as np
from scipy import ndimage

from benchmarks.real.measures import middle_line
from lfseg.core.masks import grown

KINDS = ("middle", "middle", "line", "line", "short", "dot")
_GROUND = 0.15  # the share of the frame from which a thing is a ground


def whole_things(truth):
    """Those that a user would call objects: neither specks, nor scattered, nor along much of the frame."""
    rim = np.concatenate([truth[0], truth[-1], truth[:, 0], truth[:, -1]])
    return [
        thing
        for thing, area in enumerate(np.bincount(truth.ravel()))
        if area > 0.005 * truth.size
        and np.mean(rim == thing) <= _GROUND
        and np.bincount(ndimage.label(truth == thing)[0].ravel())[1:].max() > area / 2
    ]


class Hand:
    """Draws on the things of one view. Those along much of its frame are grounds."""

    def __init__(self, truth, rng):
        self.truth, self.rng, self.areas = truth, rng, np.bincount(truth.ravel())
        rim = np.concatenate([truth[0], truth[-1], truth[:, 0], truth[:, -1]])
        self.grounds = [each for each in np.unique(rim) if np.mean(rim == each) > _GROUND] or [
            self.areas.argmax()
        ]
        self.objects = [each for each in np.flatnonzero(self.areas > 150) if each not in self.grounds]
        self._line = functools.cache(lambda things: np.flatnonzero(middle_line(np.isin(truth, things))))
        self._inset = functools.cache(
            lambda things: ndimage.distance_transform_edt(np.pad(np.isin(truth, things), 1))[1:-1, 1:-1]
        )

    def stroke(self, things, kind, slips=0.15):
        """Flat pixels: along the middle, or of a wavy line, a short one or a dot. Some slip over the edge."""
        rng, inset = self.rng, self._inset(things)
        if kind == "middle" and len(self._line(things)):
            return self._line(things)
        y, x = np.divmod(rng.choice(np.flatnonzero(inset >= 0.5 * inset.max())), inset.shape[1])
        reach = {"line": rng.uniform(30, 250), "short": rng.uniform(4, 15)}.get(kind, 0)
        along, heading = np.arange(-int(reach), int(reach) + 1), np.exp(1j * rng.uniform(0, np.pi))
        path = y + 1j * x + heading * (along + 1j * rng.uniform(0, 6) * np.sin(along / rng.uniform(4, 15)))
        drawn = np.zeros(inset.shape, bool)
        drawn.put(np.ravel_multi_index(np.int64([path.real, path.imag]), inset.shape, "clip"), True)
        within = inset >= min(rng.uniform(1, 8), 0.5 * inset.max())
        if rng.random() < slips:
            within = grown(inset > 0, rng.integers(1, 4))
        return np.flatnonzero(grown(drawn, rng.integers(3)) & within)

    def outside_box(self, thing):
        """The mask of what lies outside a box, tight or loose, round a thing."""
        outside, spans = np.ones(self.truth.shape, bool), []
        for span in ndimage.find_objects(np.uint8(self.truth == thing))[0]:
            before, after = 1 + np.int64(self.rng.uniform(0, 0.3, 2) * (span.stop - span.start))
            spans.append(slice(max(span.start - before, 0), span.stop + after))
        outside[tuple(spans)] = False
        return outside

    def drawing(self):
        """A number of objects; strokes on those and perhaps on the grounds; and perhaps an `outside_box`."""
        rng = self.rng
        back = rng.choice(["none", "one", "all", "each", "box"], p=[0.45, 0.12, 0.2, 0.13, 0.1])
        count = 1 if back == "box" else rng.choice([1, 1, 1, 2, 3, 5, 8, 8])
        objects = [(each,) for each in rng.permutation(self.objects)[:count]]
        rest = tuple(each for each in np.flatnonzero(self.areas) if (each,) not in objects)
        grounds = [(each,) for each in rng.permutation(self.grounds)]
        grounds = {"one": grounds[:1], "all": [rest], "each": grounds}.get(back if objects else "one", [])
        habit = rng.choice(KINDS)
        kinds = [habit if rng.random() < 0.6 else rng.choice(KINDS) for _ in objects + grounds]
        strokes = list(map(self.stroke, objects + grounds, kinds))
        return len(objects), strokes, self.outside_box(objects[0]) if back == "box" and objects else None
