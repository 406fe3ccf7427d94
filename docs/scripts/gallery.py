"""Make the pictures of docs/effects.md from the sample: ``python docs/scripts/gallery.py``."""

from pathlib import Path

import numpy as np
from PIL import Image

import lfseg
from lfseg.effects import Refocuser
from lfseg.effects.viewpoints import MovingCamera, orbit

IMAGES = Path(__file__).parents[1] / "images"
SIDE = 400
#: A pixel ``(y, x)`` on each of the sample's objects that is used.
BALL, BALLOON, FENCE = (400, 252), (112, 345), (466, 443)


def small(picture):
    return Image.fromarray(picture).resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def save(name, *pictures):
    """Side by side."""
    Image.fromarray(np.hstack(list(map(small, pictures)))).save(IMAGES / f"effects-{name}.webp", quality=82)


def main():
    scene = lfseg.samples.sample()
    field, centre = scene.field, scene.field.centre
    disparity = lfseg.estimate_disparity(field)
    regions = lfseg.segment(field, disparity).labels(200)
    ball, balloon, fence = (scene.labels == scene.labels[(*centre, *at)] for at in (BALL, BALLOON, FENCE))

    guided = Refocuser(field, ball, disparity=disparity)
    near, far = guided.natural_focus(), float(disparity[(*centre, *BALLOON)])
    save("refocus", lfseg.refocus(field, far), lfseg.refocus(field, near), guided.render(near, blur=3))
    corner = np.s_[256:, 256:]
    behind = lfseg.refocus(field, 0), lfseg.refocus(field, 0, without=fence)
    save("see-past", field.views[centre][corner], *(picture[corner] for picture in behind))

    flat, by_objects = (
        lfseg.flatten(field, labels, disparity=disparity) for labels in (regions, scene.labels)
    )
    save("flatten", field.views[centre], flat.views[centre], by_objects.views[centre])
    pencil, chosen, abstraction = (
        lfseg.sketch(field, regions, mask, style=style, disparity=disparity)
        for mask, style in ((None, "pencil"), (ball | balloon, "pencil"), (None, "abstraction"))
    )
    save("sketch", pencil.views[centre], chosen.views[centre], abstraction.views[centre])
    camera = MovingCamera(field, lambda view: abstraction.views[view], None)
    first, *rest = (small(camera(position)) for position in orbit(field, 14))
    first.save(
        IMAGES / "effects-parallax.webp", save_all=True, append_images=rest, duration=110, loop=0, quality=60
    )


if __name__ == "__main__":
    main()
