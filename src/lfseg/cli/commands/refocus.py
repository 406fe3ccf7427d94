"""``lfseg refocus``."""

import argparse

from lfseg.cli import effects
from lfseg.cli.terminal import add_output, progress_bar
from lfseg.core.errors import InputError
from lfseg.core.progress import span
from lfseg.exports import Target


def configure(parser: argparse.ArgumentParser) -> None:
    effects.add_source(parser)
    add_output(parser, "the picture: .png, .jpg or .tif")
    focus = parser.add_mutually_exclusive_group()
    focus.add_argument(
        "--focus",
        type=float,
        metavar="D",
        help="the disparity that is sharp (default: the mask's, or the middle's)",
    )
    focus.add_argument(
        "--at", type=int, nargs=2, metavar=("Y", "X"), help="focus on this pixel of the centre view"
    )
    parser.add_argument(
        "--aperture", type=float, default=1.0, metavar="A", help="from 0, one view, to 1, all (default: 1)"
    )
    parser.add_argument(
        "--blur", type=float, default=1.0, metavar="K", help="multiply the blur off the mask (default: 1)"
    )
    effects.add_mask(parser)
    parser.set_defaults(input_order=True)
    parser.add_argument(
        "--see-past", action="store_true", help="remove the mask's objects, and show what they hide"
    )
    parser.epilog = "Unless you see past them, the mask's objects stay sharp at any focus."


def run(args: argparse.Namespace) -> None:
    effects.guard_output(args)
    from lfseg.effects import Refocuser, focus_at

    with progress_bar() as progress:
        project = effects.load(args, span(progress, 0, 0.2))
        field, mask = project.field, effects.find_mask(args, project)
        if args.see_past and mask is None:
            raise InputError("There is nothing to see past. Give --mask, or a project with objects.")
        sharp, without = (None, mask) if args.see_past else (mask, None)
        refocuser = Refocuser(field, sharp, without=without, disparity=project.disparity)
        focus, focusing = args.focus, span(progress, 0.2, 0.6)
        if args.at is not None:
            focus = focus_at(refocuser.centre_disparity(focusing), *args.at)
        elif focus is None:
            focus = refocuser.natural_focus(focusing)
        picture = refocuser.render(focus, args.blur, args.aperture, span(progress, 0.6, 1))
        Target(args.output, overwrite=args.overwrite).write_picture(field, picture)
    print(f"Focused at a disparity of {focus:.3g}.")
