"""Make the picture of one click in all frames: ``python docs/scripts/click_through_time.py``."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import lfseg
from lfseg.writing.sequences import tinted

FILE = Path(__file__).parents[1] / "images" / "click-through-time.webp"
FRAMES, SIDE = 18, 288
BALL = (225, 142)
VIEWS = {(0, 0): "top left camera", (1, 1): "centre camera", (2, 2): "bottom right camera"}


def picture(frame):
    views = [tinted(frame.field.picture(*view), frame.objects[view], frame.catalogue) for view in VIEWS]
    sheet = Image.fromarray(np.hstack(views))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for place, name in enumerate(VIEWS.values()):
        pen.text(
            (place * SIDE + 8, 6),
            f"Frame {frame.index}, {name}",
            "white",
            font,
            stroke_width=2,
            stroke_fill="#123",
        )
        pen.line((place * SIDE, 0, place * SIDE, SIDE), "white", 2 * (place > 0))
    if frame.index == 0:
        y, x = BALL[0], BALL[1] + SIDE
        pen.ellipse((x - 6, y - 6, x + 6, y + 6), "#4d2", "white", 2)
        pen.text((x, y + 38), "One click", "white", font, "mt", stroke_width=2, stroke_fill="#123")
    return sheet


def main():
    sequence = lfseg.Sequence.open(lfseg.samples.moving_sample(FRAMES, size=(SIDE, SIDE)))
    sequence[0].click([(1, 1, *BALL)])
    sequence[0].commit()
    sequence.track(model=False)
    first, *rest = map(picture, sequence)
    durations = [1500, *[130] * (FRAMES - 2), 800]
    first.save(FILE, save_all=True, append_images=rest, duration=durations, loop=0, quality=55, method=6)


if __name__ == "__main__":
    main()
