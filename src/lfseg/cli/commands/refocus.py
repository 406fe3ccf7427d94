"""``lfseg refocus``."""

import argparse

from lfseg.cli import effects
from lfseg.cli.options import add_film
from lfseg.cli.terminal import add_output, progress_bar
from lfseg.core.errors import InputError
from lfseg.core.progress import span
from lfseg.writing.exports import Request


def configure(parser: argparse.ArgumentParser) -> None:
    effects.add_source(parser)
    add_output(parser, "a picture (.png, .jpg, .tif), or a film (.mp4, .gif, .webp)")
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
    focus.add_argument(
        "--pull", type=float, nargs=2, metavar=("D1", "D2"), help="move the focus between two disparities"
    )
    focus.add_argument(
        "--pull-objects", type=int, nargs=2, metavar=("N1", "N2"), help="move it between two objects"
    )
    parser.add_argument(
        "--stack",
        type=int,
        nargs="?",
        const=False,
        metavar="PLANES",
        help="write a focal stack as one .tif: from far to near, or along the pull",
    )
    parser.add_argument(
        "--aperture", type=float, default=1.0, metavar="A", help="from 0, one view, to 1, all (default: 1)"
    )
    parser.add_argument(
        "--blur", type=float, default=1.0, metavar="K", help="multiply the blur off the mask (default: 1)"
    )
    effects.add_mask(parser)
    parser.set_defaults(view=None)
    add_film(parser)
    parser.add_argument(
        "--see-past", action="store_true", help="remove the mask's objects, and show what they hide"
    )
    parser.epilog = (
        "Unless you see past them, the mask's objects stay sharp at any focus. A pull or a stack has no such "
        "objects unless you name them. With no pull, a film is a parallax loop, and a .webp is one only if "
        "--seconds or --fps is given."
    )


def run(args: argparse.Namespace) -> None:
    effects.guard_output(args)
    from lfseg import io
    from lfseg.effects import Refocuser, focus_at

    stack, ends = args.stack is not None, args.pull or args.pull_objects
    if stack and (args.focus is not None or args.at):
        raise InputError("A stack has many planes of focus. Give its ends with --pull, or leave them out.")
    args.no_mask |= bool(stack or ends) and not (args.objects or args.see_past)
    with progress_bar() as progress:
        project = effects.load(args, span(progress, 0, 0.2))
        field, mask = project.field, effects.find_mask(args, project)
        if args.see_past and mask is None:
            raise InputError("There is nothing to see past. Give --mask, or a project with objects.")
        sharp, without = (None, mask) if args.see_past else (mask, None)
        refocuser = Refocuser(field, sharp, without=without, disparity=project.scene)
        focusing, lens = span(progress, 0.2, 0.6), {"blur": args.blur, "aperture": args.aperture}
        target = effects.target(args, project, span(progress, 0.6, 1))
        if args.pull_objects:
            ends = [refocuser.focus_on(Request(project, objects=[n]).mask(), focusing) for n in ends]
        start, end = ends or (None, None)
        focus = focus_at(refocuser.centre_disparity(focusing), *args.at) if args.at else args.focus
        if focus is None and (args.see_past or not (stack or ends)):
            focus = refocuser.natural_focus(focusing)
        gap = refocuser.gap(focus or 0, args.aperture, focusing)
        gap.check()
        if stack:
            planes = None if args.stack is False else args.stack
            focuses = io.write_focal_stack(
                args.output, refocuser, start, end, planes=planes, **lens, **target.picture_options
            )
            said = f"Saved {len(focuses)} planes, at disparities from {focuses[0]:.3g} to {focuses[-1]:.3g}."
        elif ends:
            io.write_focus_pull(args.output, refocuser, ends[0], ends[1], **lens, **target.film_options)
            said = f"Pulled the focus from a disparity of {start:.3g} to {end:.3g}."
        else:
            still = args.output.suffix.lower() == ".webp" and (args.seconds, args.fps) == (None, None)
            if target.is_film and not still:
                target.write_effect(refocuser.all_views(focus, **lens, progress=focusing), refocuser.scene())
            else:
                target.write_picture(field, refocuser.render(focus, **lens, progress=target.progress))
            said = f"Focused at a disparity of {focus:.3g}. {gap}".strip()
    print(said)
