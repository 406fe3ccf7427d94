"""``lfseg flatten``."""

import argparse

from lfseg.cli import effects
from lfseg.cli.terminal import progress_bar
from lfseg.core.progress import span


def configure(parser: argparse.ArgumentParser) -> None:
    effects.add_flattening(parser)


def run(args: argparse.Namespace) -> None:
    effects.guard_output(args)
    from lfseg.effects import flatten

    with progress_bar() as progress:
        project = effects.load(args, span(progress, 0, 0.1))
        labels = effects.find_labels(args, project, span(progress, 0.1, 0.3))
        scene = project.analysis.depth(span(progress, 0.3, 0.4)).scene
        flat = flatten(
            project.field,
            labels,
            disparity=scene,
            progress=span(progress, 0.4, 0.6),
            **effects.weights(args),
        )
        effects.target(args, project, span(progress, 0.6, 1)).write_effect(flat, scene)
