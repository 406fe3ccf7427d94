"""Make the figures of the method pages from the sample: ``python docs/scripts/method.py``."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage.segmentation import find_boundaries

import lfseg

IMAGES = Path(__file__).parents[1] / "images"
SIDE, GAP = 400, 8
RED = (255, 0, 60)
#: The ball, the fence and what lies behind them.
CLOSE_UP = np.s_[330:490, 250:410]


def save(name, panels):
    """The pictures side by side, each under its caption."""
    sheet = Image.new("RGB", (len(panels) * (SIDE + GAP) - GAP, SIDE + 32), "white")
    for place, (caption, picture) in enumerate(panels.items()):
        left = place * (SIDE + GAP)
        sheet.paste(Image.fromarray(picture).resize((SIDE, SIDE), Image.Resampling.LANCZOS), (left, 32))
        ImageDraw.Draw(sheet).text((left + 2, 4), caption, "black", font_size=20)
    sheet.save(IMAGES / f"method-{name}.webp", quality=82)


def grey(values):
    return np.interp(values, (values.min(), values.max()), (0, 255)).astype(np.uint8)


def marked(picture, where):
    return np.where(where[..., None], np.uint8(RED), picture)


def main():
    field = lfseg.samples.sample().field
    scene = lfseg.build_scene(field)
    centre, disparity = field.views[field.centre], scene.disparity[field.centre]

    far, near = np.percentile(disparity[CLOSE_UP], (20, 97))
    shifted = {
        f"All views, shifted by {each:.1f} and added": lfseg.refocus(field, each)[CLOSE_UP]
        for each in (far, near)
    }
    save("depth", shifted | {"The shift that fits each pixel": grey(disparity[CLOSE_UP])})

    unseen = ~np.isin(scene.index[0, 0], scene.index[field.centre])
    save(
        "scene",
        {
            "The centre view": centre[CLOSE_UP],
            "A corner view; red is new in it": marked(field.views[0, 0], unseen)[CLOSE_UP],
            "The corner's disparity": grey(scene.disparity[0, 0][CLOSE_UP]),
        },
    )

    hierarchy = lfseg.segment(field, scene)
    levels = {f"{count} regions": hierarchy.labels(count)[field.centre] for count in (10, 50, 500)}
    save("regions", {text: marked(centre, find_boundaries(each)) for text, each in levels.items()})


if __name__ == "__main__":
    main()
