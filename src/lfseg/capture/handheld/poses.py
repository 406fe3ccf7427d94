"""How cameras that were held or mounted by hand are turned and moved, from tracked points.

A point at ``p = (y, x, 1)`` of the middle view, of disparity ``d``, lies in another view at
``turn @ (p - d * move)``. Lengths are in units of the picture's longer side, which is about the focal length,
and start at its middle.
"""

from typing import NamedTuple

import numpy as np

from lfseg.geometry.parallax import fit_positions
from lfseg.geometry.tracking import FEWEST, Tracker, Tracks, masked_median

#: A turn is the identity plus some of each: two shifts, roll, zoom, two keystones, stretch and shear.
_BASIS = np.zeros((8, 3, 3))
_BASIS[[0, 1, 4, 5], [0, 1, 2, 2], [2, 2, 0, 1]] = 1
_BASIS[[2, 3, 6, 7], :2, :2] = [[0, -1], [1, 0]], [[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]]
# How firmly each of those, and then each part of a move, is held at zero. Only a rolling shutter stretches or
# shears, and if that were free, any plane could be added to the disparity.
_STIFFNESS = np.array([0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0]) / 0.002**2
_DAMPING = 1.0
_WOBBLE = 0.05  # the usual move forward, for each move sideways
_ROUNDS = 9
_FEWEST = 15  # independent tracks that fix a pose
_NOISE = 0.3  # pixels
#: A track that is farther than this from its prediction, in tracked pixels, is not explained.
_MISS = 1.0
_OBLIQUE = 0.6  # the move forward, for each move sideways, at which views cannot be rectified
_DISTORTION = 0.015  # the parallax that a lens may feign, for each pixel of a pan


class Poses(NamedTuple):
    """``(v, 3, 3)`` turns, ``(v, 3)`` moves as ``(y, x, forward)``, and ``(n,)`` disparities."""

    turns: np.ndarray
    moves: np.ndarray
    disparity: np.ndarray


class Motion:
    """The poses that best explain tracks."""

    def __init__(self, tracker: Tracker, tracks: Tracks) -> None:
        self._size = np.array(tracker.size)
        #: The tracked pixels in a unit of length.
        self.unit = max(tracker.size) / tracker.scale
        places = (tracker.points - (self._size - 1) / 2) / max(tracker.size)
        self._points = np.pad(places, ((0, 0), (0, 1)), constant_values=1)
        self._seen, self._found = places + tracks.shifts / self.unit, tracks.found
        self._plane, self.poses = self._fit(tracks)
        #: ``(v, n)`` bool: the tracks that lie where they should.
        self.explained = explained = self._misses(self.poses) < _MISS
        #: ``(v,)`` bool: the views whose pose is borne out by enough tracks.
        self.known = explained.sum(1) > np.maximum(
            _FEWEST / max(tracker.independent, 1e-9), self._found.sum(1) / 3
        )
        #: ``(n,)`` bool: the points whose disparity is borne out in most of those.
        self.reliable = 2 * explained[self.known].sum(0) > self.known.sum()

    def typical(self) -> np.ndarray:
        """``(v,)``: the median miss of the tracks, in tracked pixels."""
        return masked_median(self._misses(self.poses), self._found)

    def rolls(self) -> np.ndarray:
        """``(v,)``: the degrees by which each picture is turned in its own plane."""
        return np.degrees(self.poses.turns[:, 1, 0] - self.poses.turns[:, 0, 1]) / 2

    def parallax(self) -> np.ndarray:
        """``(v, 3)``: the known moves, in the pixels by which near and far part that no plane explains."""
        if self.reliable.sum() < FEWEST:
            return np.zeros_like(self.poses.moves)
        points, disparity = self._points[self.reliable], self.poses.disparity[self.reliable]
        relief = disparity - points @ np.linalg.lstsq(points, disparity)[0]
        return self.poses.moves * self.known[:, None] * self.unit * np.ptp(np.quantile(relief, (0.02, 0.98)))

    def fault(self) -> str:
        """Why the views are no light field, as a clause; empty if they are one."""
        if not self.known.any():
            return "too little in one frame is found again in the next, as with blank, blurred or cut scenes"
        turns, moves = self._plane.turns[self.known], self.poses.moves[self.known]
        shifts = self.unit * np.linalg.norm(self._plane.turns[:, :2, 2], axis=1)
        zoom = self.unit * np.abs(np.trace(turns[:, :2, :2], axis1=1, axis2=2) / 2 - 1).max()
        off_plane = self.explained & (self._misses(self._plane) > _MISS + _DISTORTION * shifts[:, None])
        flat = (self.reliable & (4 * off_plane[self.known].sum(0) > self.known.sum())).sum() < FEWEST
        shift, sideways = shifts[self.known].max(), np.linalg.norm(moves[:, :2], axis=1).sum()
        if zoom / 2 > max(shift, _MISS) if flat else np.abs(moves[:, 2]).sum() > _OBLIQUE * sideways:
            return "the camera moves forward or back, or zooms, instead of moving sideways"
        if flat and shift < _MISS:
            return "the camera stands still, so there is no parallax"
        return (
            "the camera pans on the spot, or the scene is flat or far, so there is no parallax"
            if flat
            else ""
        )

    def is_line(self) -> bool:
        """Whether the cameras stand along a line, and not in a grid."""
        along, across, *_ = *np.linalg.svd(self.parallax()[:, :2], compute_uv=False), 0
        return bool(across < along / 4)

    def shake(self) -> float:
        """The most pixels by which a view is shifted, beyond what its position and a lens account for."""
        shifts, moves = self._at_median_depth()[self.known, :2, 2], self.poses.moves[self.known, :2]
        lengths = np.linalg.norm([shifts + self._focus() * moves, _DISTORTION * shifts], axis=2).max(1)
        return float(self.unit * (lengths[0] - lengths[1]))

    def warps(self) -> np.ndarray:
        """``(v + 1, 3, 3)``: from ``(x, y, 1)`` of each rectified view to its source, the middle view last.

        All face square to their path. The shift that grows with the position is left in, since it is only a
        choice of focus, and removing it would push much of the outer views out of their frames.
        """
        moves = self.poses.moves * self.known[:, None]
        lean = np.linalg.solve(
            moves[:, :2].T @ moves[:, :2] + (0.01 * np.square(moves).sum() + 1e-18) * np.eye(2),
            moves[:, :2].T @ moves[:, 2],
        )
        square = np.eye(3)
        if np.abs(self.parallax()[:, :2] @ lean).max() > _MISS:
            square[2, :2] = lean
        focus = np.tile(np.eye(3), (len(moves), 1, 1))
        focus[:, :2, 2] = self._focus() * moves[:, :2]
        warps = np.where(self.known[:, None, None], self._at_median_depth() @ square @ focus, square)
        # Rounded, so that the last bits of the processor's linear algebra do not reach the pixels.
        warps = np.round(np.vstack([warps, square[None]]) * 2**18) / 2**18
        side, (y, x) = self._size.max(), (self._size - 1) / 2
        to_pixels = np.array([[0, side, x], [side, 0, y], [0, 0, 1]])
        from_pixels = np.array([[0, 1, -y], [1, 0, -x], [0, 0, side]])
        return to_pixels @ warps @ from_pixels / side  # the products are exact, since all have few bits

    def _focus(self) -> float:
        """The disparity of the middle of the scene at which the views need the least shifting."""
        shifts, moves = self._at_median_depth()[self.known, :2, 2], self.poses.moves[self.known, :2]
        return float(-(moves * shifts).sum() / (np.square(moves).sum() + 1e-18))

    def _at_median_depth(self) -> np.ndarray:
        """``(v, 3, 3)``: how the plane through the middle of the scene lies in each view."""
        turns, moves, disparity = self.poses
        middle = np.median(disparity[self.reliable]) if self.reliable.any() else 0
        turns = turns @ (np.eye(3) - middle * moves[:, :, None] * (0, 0, 1))
        return turns / turns[:, 2:, 2:]

    def _fit(self, tracks: Tracks) -> tuple[Poses, Poses]:
        """One plane's fit, and the best of three: sideways with small turns, with large ones, and forward."""
        count, points = self._found.shape
        still = Poses(np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3)), np.zeros(points))
        if not self._found.any():
            return still, still
        plane = self._refine(_shifted(still, masked_median(tracks.shifts, tracks.found) / self.unit))
        fits = []
        for base in (still, plane):
            left = self._seen - self._predict(base)[0]
            flat = fit_positions(tracks._replace(shifts=self.unit * left), shifted=True)
            flat = flat.scaled(max(np.quantile(np.abs(flat.disparity), 0.9), 1e-3))
            moves, offsets = (each[..., 0].T.astype(float) / self.unit for each in flat[3:])
            start = Poses(base.turns, np.pad(moves, ((0, 0), (0, 1))), flat.disparity.astype(float))
            fits.append(self._refine(_shifted(start, offsets), sideways=True))
        # What a move forward leaves beside the plane points away from the middle.
        left *= (self._found / np.maximum(self._misses(plane) / self._spread(plane), 1))[..., None]
        outwards = (left * self._points[:, :2]).sum(2) / (np.square(self._points[:, :2]).sum(1) + 0.01)
        disparity = np.linalg.eigh(outwards.T @ outwards)[1][:, -1] * np.sqrt(points)
        fits.append(self._refine(plane._replace(disparity=disparity * np.sign(np.sum(disparity**3)))))
        return plane, min(fits, key=lambda poses: np.minimum(self._misses(poses), _MISS).sum().round())

    def _predict(self, poses: Poses) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ``(v, n, 2)`` places, and the ``(v, n, 3)`` rays before and after the turn."""
        rays = self._points - poses.disparity[:, None] * poses.moves[:, None]
        turned = rays @ poses.turns.swapaxes(1, 2)
        return turned[..., :2] / turned[..., 2:], rays, turned

    def _misses(self, poses: Poses) -> np.ndarray:
        distances = np.linalg.norm(self._seen - self._predict(poses)[0], axis=2)
        return np.where(self._found, self.unit * distances, np.inf)

    def _spread(self, poses: Poses) -> np.ndarray:
        """``(v, 1)``: the miss that nine tracks in ten stay under."""
        ordered = np.sort(np.where(self._found, self._misses(poses), 0), axis=1)
        return np.take_along_axis(ordered, -1 - self._found.sum(1, keepdims=True) // 10, 1) + _NOISE

    def _refine(self, poses: Poses, sideways: bool = False) -> Poses:
        """Gauss-Newton steps under robust weights that narrow. The views are eliminated from each system."""
        spread, stiffness = (
            _MISS * 1.5 if sideways else self._spread(poses),
            np.tile(_STIFFNESS, (len(poses.turns), 1)),
        )
        if sideways:
            stiffness[:, -1] = 1 / (_WOBBLE**2 * np.square(poses.moves).sum(1) + 1e-8)
        for step in range(_ROUNDS):
            turns, moves, disparity = poses
            places, rays, turned = self._predict(poses)
            by_turned = np.concatenate([np.zeros((*places.shape, 2)) + np.eye(2), -places[..., None]], axis=3)
            scale = _NOISE * (spread / _NOISE) ** max(1 - step / (_ROUNDS - 3), 0)
            root = self.unit * scale / (scale**2 + self._misses(poses) ** 2)
            by_turned *= (root / turned[..., 2])[..., None, None]
            by_ray = (by_turned.reshape(len(turns), -1, 3) @ turns).reshape(by_turned.shape)
            by_turn = (by_turned[..., None] * rays[:, :, None, None]).reshape(*places.shape, 9)
            by_view = np.concatenate(
                [by_turn @ _BASIS.reshape(8, 9).T, -disparity[:, None, None] * by_ray], axis=3
            )
            by_point = -(by_ray * moves[:, None, None]).sum(3)
            left = root[..., None] * (self._seen - places)

            flat = by_view.reshape(len(turns), -1, len(_STIFFNESS))
            inverse = np.linalg.inv(
                flat.swapaxes(1, 2) @ flat + (stiffness + _DAMPING)[:, None] * np.eye(len(_STIFFNESS))
            )
            amounts = ((turns - np.eye(3))[:, None] * _BASIS).sum((2, 3)) / np.square(_BASIS).sum((1, 2))
            pull = (by_view * left[..., None]).sum((1, 2)) - stiffness * np.hstack([amounts, moves])
            mixed = (by_view * by_point[..., None]).sum(2).swapaxes(1, 2)
            response = inverse @ mixed
            system = np.diag(np.square(by_point).sum((0, 2)) + _DAMPING)
            system -= np.tensordot(mixed, response, ((0, 1), (0, 1)))
            pull_points = (by_point * left).sum((0, 2)) - np.tensordot(pull, response)
            deeper = np.linalg.solve(system, pull_points)
            change = (inverse @ pull[..., None])[..., 0] - response @ deeper
            poses = Poses(
                turns + np.tensordot(change[:, :8], _BASIS, 1), moves + change[:, 8:], disparity + deeper
            )
        return poses


def _shifted(poses: Poses, offsets: np.ndarray) -> Poses:
    return poses._replace(turns=poses.turns + np.tensordot(offsets, _BASIS[:2], 1))
