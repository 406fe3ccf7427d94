"""``lfseg sketch``."""

import argparse

from lfseg.cli import effects
from lfseg.cli.terminal import progress_bar
from lfseg.core.progress import span


def configure(parser: argparse.ArgumentParser) -> None:
    effects.add_flattening(parser)
    parser.add_argument(
        "--style", choices=("pencil", "abstraction"), default="pencil", help="default: pencil"
    )
    parser.add_argument(
        "--lines", type=float, default=1.0, metavar="K", help="more gives more and darker lines (default: 1)"
    )
    effects.add_mask(parser)
    parser.epilog = "Lines are strong on the mask, and weak elsewhere."


def run(args: argparse.Namespace) -> None:
    effects.guard_output(args)
    from lfseg.effects import sketch

    with progress_bar() as progress:
        project = effects.load(args, span(progress, 0, 0.1))
        mask = effects.find_mask(args, project)
        labels = effects.find_labels(args, project, span(progress, 0.1, 0.2))
        scene = project.analysis.depth(span(progress, 0.2, 0.3)).scene
        drawn = sketch(
            project.field,
            labels,
            mask,
            style=args.style,
            lines=args.lines,
            disparity=scene,
            progress=span(progress, 0.3, 0.5),
            **effects.weights(args),
        )
        effects.target(args, project, span(progress, 0.5, 1)).write_effect(drawn, scene)
