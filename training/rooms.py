"""Random rooms full of things, as the records that `tracer.cu` declares and explains.

The camera is at the origin and looks along z, with y down. Sizes in pixels are for a view of `SIDE`.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from training.textures import between

SIDE, MOST_PARTS = 256, 128
ELLIPSOID, BOX, CYLINDER, CARD, PLANE, ROCK = range(6)


def _record(**fields):
    """A dtype from each field's own dtype, or its number of floats."""
    return np.dtype([(n, "f4", (k,) * (k > 1)) if isinstance(k, int) else (n, k) for n, k in fields.items()])


LAYER = _record(texture=1, scale=1, strength=1, bumps=1)
MATERIAL = _record(
    origin=3, colour=3, grain=LAYER, broad=LAYER, ink_from=1, ink=3, ink_grain=1, shine=1, polish=1, mirror=1
)
CUT = _record(seed=1, scale=1, level=1, bend=1)
PART = _record(centre=3, reach=1, axes=9, kind=1, thing=1, cut=CUT, material=MATERIAL)
LAMP = _record(place=3, colour=3, size=1, power=1)
ROOM = _record(
    focal=1, middle=2, count=1, walls=1, far=1, sky=1, sky_light=1, ambient=3, up=3, overhead=1,
    lamps=(LAMP, 2), parts=(PART, MOST_PARTS),
)  # fmt: skip


def room(rng, textures):
    """One `ROOM`, painted from a bank of that many `textures`. Its walls are the first things."""
    builder = _Builder(rng, textures)
    builder.add_walls()
    for _ in range(int(between(rng, 4, 45))):
        builder.add_thing()
    return builder.lit()


def _turn(vector):
    return Rotation.from_rotvec(vector).as_matrix()


def _colour(rng):
    grey = between(rng, 0.1, 1) if rng.random() < 0.3 else rng.uniform(0.4, 0.95)
    return np.clip(grey * np.exp(rng.normal(0, rng.choice([0.03, 0.15, 0.45]), 3)), 0.03, 1)


class _Builder:
    def __init__(self, rng, textures):
        self.rng, self.textures = rng, textures
        self.focal, self.middle = SIDE * between(rng, 1, 5), SIDE * rng.uniform(0, 1, 2)
        self.far = between(rng, 1.25, 7)
        # The shares of materials that have almost no texture, and that shine.
        self.blank, self.gloss = rng.choice([0.05, 0.3, 0.7]), rng.choice([0, 0.3, 0.7])
        pitch, yaw = between(rng, 0.1, 1), rng.uniform(-0.9, 0.9) * (rng.random() < 0.65)
        roll = rng.normal(0, 0.1) * (rng.random() < 0.5)
        self.upright = _turn([0, yaw, 0]) @ _turn([-pitch, 0, 0]) @ _turn([0, 0, roll])
        self.floor, self.open_left = self.upright[[0, 2, 1]], yaw < 0
        self.parts, self.walls, self.materials, self.thing = [], [], [], 0

    def ray(self, x, y):
        return np.array([*(np.array([x, y]) - self.middle) / self.focal, 1])

    def any_way(self):
        return _turn(self.rng.normal(0, 1.5, 3))

    def add(self, kind, centre, axes, radii, material, cut=(0, 0, 0, 0)):
        radii = np.asarray(radii)
        reach = 1e12 if kind == PLANE else radii.max() ** 2 if kind in (ELLIPSOID, ROCK) else radii @ radii
        self.parts.append((centre, reach, (axes / radii[:, None]).ravel(), kind, self.thing, cut, material))

    def material(self, z):
        """For a thing at a distance. Some are another thing's, so that colour alone cannot part them."""
        rng, pixel = self.rng, z / self.focal
        if self.materials and rng.random() < 0.12:
            return self.materials[rng.integers(len(self.materials))]
        faint, shiny = rng.random() < self.blank, rng.random() < self.gloss

        def layer(scales, strengths):
            bumps = between(rng, 0.02, 1.2) * (rng.random() < (0.08 if faint else 0.3))
            return rng.integers(self.textures), between(rng, *scales) / pixel, between(rng, *strengths), bumps

        made = np.zeros((), MATERIAL)
        made["origin"], made["colour"] = rng.uniform(0, 400, 3) * pixel, _colour(rng)
        made["grain"] = layer((0.35, 4), (0.002, 0.08) if faint else (0.08, 1))
        made["broad"] = layer((0.2, 2.5), (0.002, 0.04) if faint else (0.02, 0.6))
        made["ink_from"] = rng.uniform(0.45, 0.85) if rng.random() < 0.3 else 2
        made["ink"], made["ink_grain"] = _colour(rng), between(rng, 0.01, 0.8)
        made["shine"], made["polish"] = between(rng, 0.02, 1.5) * shiny, between(rng, 3, 400)
        made["mirror"] = between(rng, 0.004, 0.1) * (shiny and rng.random() < 0.45)
        self.materials.append(made)
        return made

    def add_walls(self):
        rng, far, back = self.rng, self.far, self.ray(SIDE / 2, SIDE / 2) * self.far
        walls = [(back, self.upright if rng.random() < 0.6 else _turn(rng.normal(0, 0.25, 3)))]
        if rng.random() < 0.7:
            walls.append((self.ray(SIDE / 2, SIDE) * rng.uniform(1, max(1, 0.6 * far)), self.floor))
        if rng.random() < 0.25:
            walls.append(
                (self.ray(SIDE * self.open_left, SIDE / 2) * rng.uniform(1, far), self.upright[::-1])
            )
        backdrop = rng.random() < 0.05
        for centre, axes in [(back, np.eye(3))] if backdrop else walls:
            material = self.material(centre[2] * 1.2)
            if backdrop:  # black, or too bright for the sensor
                material = np.zeros((), MATERIAL)
                material["colour"], material["ink_from"] = rng.choice([0, 0, 4]), 2
            self.add(PLANE, centre, axes, [1, 1, 1], material)
            self.walls.append((axes[2], axes[2] @ centre))
            self.thing += 1

    def add_thing(self):
        """Half of all things rest on a wall or the floor, and the others float."""
        rng = self.rng
        way, pixels = self.ray(*rng.uniform(-0.1, 1.1, 2) * SIDE), between(rng, 7, 120)
        hits = [offset / (normal @ way + 1e-9) for normal, offset in self.walls]
        behind = min([z for z in hits if z > 0] + [2 * self.far])
        if rng.random() < 0.5:
            z = behind * (1 - rng.uniform(0, 0.9) * min(pixels / self.focal, 0.3))
        else:
            z = 1 / rng.uniform(1 / behind, max(1, 1.1 / behind))
        standing = _turn([0, 0, rng.uniform(0, 3) * (rng.random() < 0.5)]) @ self.floor
        axes = standing if rng.random() < 0.55 else self.any_way()
        kinds = [self.solid, self.body, self.rods, self.card, self.slab, self.bush, self.rock]
        rng.choice(kinds, p=[0.17, 0.17, 0.16, 0.17, 0.07, 0.04, 0.22])(
            way * z, axes, pixels, self.material(z)
        )
        self.thing += 1

    def size(self, centre, pixels):
        return min(pixels / self.focal, 0.28) * centre[2]

    def solid(self, centre, axes, pixels, look):
        radii = self.size(centre, pixels) * between(self.rng, 0.3, 1.2, 3)
        self.add(self.rng.integers(3), centre, axes, radii, look)

    def body(self, centre, axes, pixels, look):
        """With limbs, of one shape or of any."""
        rng, size = self.rng, self.size(centre, pixels)
        shape = rng.choice([ELLIPSOID, ELLIPSOID, BOX, CYLINDER, None])
        for limb in range(rng.integers(2, 10)):
            self.add(
                rng.integers(3) if shape is None else shape,
                centre + rng.normal(0, 0.42, 3) * size * (limb > 0),
                axes if shape in (BOX, CYLINDER) else self.any_way(),
                size * between(rng, 0.12 if limb else 0.45, 0.75, 3),
                self.material(centre[2]) if rng.random() < 0.15 else look,
            )

    def rods(self, centre, axes, pixels, look):
        """From wires to the legs of a table."""
        rng, length = self.rng, min(2.5 * self.size(centre, pixels), 0.3 * centre[2])
        width, shape = between(rng, 0.4, 9) * centre[2] / self.focal, rng.choice([BOX, CYLINDER])
        step, axes = self.any_way()[0] * width * between(rng, 3, 14), np.roll(axes, rng.integers(3), 0)
        for rod in range(rng.choice([1, 1, 2, 4, 7])):
            self.add(shape, centre + rod * step, axes, [width, width, length], look)

    def card(self, centre, _, pixels, look):
        """Cut out by a texture's mask: to one outline, or to a mesh or leaves."""
        rng, side = self.rng, 1.3 * self.size(centre, pixels)
        pattern = (-0.15, 0.9) if rng.random() < 0.5 else (rng.uniform(0.25, 0.75), rng.choice([0, 0.3]))
        cut = rng.integers(self.textures), pixels * between(rng, 0.3, 2.5), *pattern
        axes = _turn(rng.normal(0, [0.35, 0.35, 1.5]) * (rng.random() < 0.8))
        self.add(CARD, centre, axes, [side, side, 1e-3 * centre[2]], look, cut)

    def slab(self, centre, axes, pixels, look):
        """A table top, a shelf or a picture."""
        rng = self.rng
        sides = np.roll([2, rng.uniform(0.7, 2), between(rng, 0.02, 0.3)], rng.integers(3))
        self.add(BOX, centre, axes, np.minimum(self.size(centre, pixels) * sides, 0.3 * centre[2]), look)

    def bush(self, centre, _, pixels, look):
        rng, size = self.rng, self.size(centre, pixels)
        for _ in range(rng.integers(10, 30)):
            place = centre + rng.normal(0, 0.5, 3) * size
            self.add(ELLIPSOID, place, self.any_way(), size * between(rng, 0.04, 0.35, 3), look)

    def rock(self, centre, _, pixels, look):
        """A sculpture or a cloth."""
        rng = self.rng
        pixels = max(pixels, between(rng, 7, 120))
        waves = between(rng, 3, 4 + pixels / 3)
        cut = rng.uniform(0, 6), waves, min(between(rng, 0.15, 1.3) / waves, 0.2), rng.choice([0, 0, 1])
        radii = np.minimum(self.size(centre, pixels) * between(rng, 0.9, 2.4, 3), 0.45 * centre[2])
        self.add(ROCK, centre, self.any_way(), radii, look, cut)

    def lit(self):
        """The finished record, with a sky and two lamps."""
        rng, made, parts = self.rng, np.zeros((), ROOM), self.parts[:MOST_PARTS]
        made["focal"], made["middle"], made["far"] = self.focal, self.middle, self.far
        made["parts"][: len(parts)], made["count"], made["walls"] = parts, len(parts), len(self.walls)
        made["sky"], made["sky_light"] = rng.integers(self.textures), between(rng, 0.5, 3)
        made["ambient"] = between(rng, 0.08, 0.9) * np.exp(rng.normal(0, 0.06, 3))
        made["up"], made["overhead"] = -self.floor[2], rng.uniform(0.2, 0.9)
        for lamp in made["lamps"]:
            way = rng.normal([0, -0.6, -0.7], [0.7, 0.45, 0.35])
            lamp["place"] = way / np.linalg.norm(way) * between(rng, 0.7, 6) * self.far + (0, 0, 0.8)
            lamp["colour"] = between(rng, 0.1, 1) * np.exp(rng.normal(0, 0.08, 3))
            lamp["size"] = between(rng, 0.003, 0.25)
            lamp["power"] = np.sum((lamp["place"] - [0, 0, 0.5 + self.far / 2]) ** 2)
        return made
