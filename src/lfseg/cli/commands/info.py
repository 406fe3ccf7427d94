"""``lfseg info``: what a light field is, and all that was inferred about it."""

import argparse
import json
import textwrap
from typing import TYPE_CHECKING, Any

from lfseg.cli.inputs import add_input, open_field, read_options
from lfseg.cli.terminal import progress_bar

if TYPE_CHECKING:
    from lfseg.lightfield import LightField

_WIDTH = 100
_MARGIN = 12


def configure(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")


def run(args: argparse.Namespace) -> None:
    with progress_bar() as progress:
        facts = _facts(open_field(args.path, progress=progress, **read_options(args)))
    print(json.dumps(facts, indent=2) if args.json else _text(facts))


def _facts(field: "LightField") -> dict[str, Any]:
    import numpy as np

    from lfseg.depth.search_range import find_range

    cameras = field.cameras
    positions = cameras.positions[cameras.usable].astype(float)
    spans = np.ptp(positions, axis=0) / np.maximum(np.ptp(np.argwhere(cameras.usable), axis=0), 1)
    truth = {"disparity": field.true_disparity, "labels": field.true_labels}
    return {
        **field.metadata,
        "name": field.name,
        "grid": list(field.grid),
        "size": list(field.size),
        "channels": field.views.shape[4],
        "dtype": str(field.views.dtype),
        "white": field.white,
        "linear": field.linear,
        "weights": field.weights is not None,
        "disparity_range": [round(float(end), 3) for end in find_range(field)],
        "row_step": round(spans[0] / spans[1], 3) if min(spans) > 0 and min(field.grid) > 1 else None,
        "largest_offset": round(float(np.abs(cameras.offsets[cameras.usable]).max()), 3),
        "dark_views": np.argwhere(~cameras.usable).tolist(),
        "depth_scale": field.depth_scale and field.depth_scale._asdict(),
        "truth": {what: list(values.shape) for what, values in truth.items() if values is not None},
        "missing": np.argwhere(field.missing).tolist(),
    }


def _text(facts: dict[str, Any]) -> str:
    cameras = []
    if facts["row_step"] is not None:
        cameras.append(f"a row step is {facts['row_step']:.2f} of a column step")
    offset = facts["largest_offset"]
    cameras.append(f"pictures are shifted by up to {offset:.2f} px" if offset else "pictures are aligned")
    if facts["dark_views"]:
        cameras.append(f"{len(facts['dark_views'])} dark or missing views are left out of matching")
    truth = [
        f"{what} of {'all views' if len(shape) == 4 else 'the centre view'}"
        for what, shape in facts["truth"].items()
    ]
    colours = {1: "grey", 3: "colour"}.get(facts["channels"], f"{facts['channels']} channels")
    lines = [
        ("Name", facts["name"]),
        ("Grid", "{}x{} views (rows x columns)".format(*facts["grid"])),
        ("Size", "{}x{} pixels (height x width)".format(*facts["size"])),
        ("Values", f"{colours}, {facts['dtype']}, white at {facts['white']:g}"),
        (
            "Disparity",
            "{:.2f} to {:.2f} pixels per view step; larger is nearer".format(*facts["disparity_range"]),
        ),
        ("Cameras", "; ".join(cameras)),
        (
            "Metres",
            facts["depth_scale"]
            and "{factor:.4g} / (disparity + {shift:.4g})".format(**facts["depth_scale"]),
        ),
        ("Truth", ", ".join(truth)),
        *(("" if index else "Notes", note) for index, note in enumerate(facts["notes"])),
    ]
    return "\n".join(
        textwrap.fill(
            text,
            _WIDTH,
            initial_indent=title.ljust(_MARGIN),
            subsequent_indent=" " * (_MARGIN + 2),
            break_long_words=False,
            break_on_hyphens=False,
        )
        for title, text in lines
        if text
    )
