"""``lfseg sample``."""

import argparse

from lfseg.cli.inputs import pair
from lfseg.cli.terminal import add_output, check_output, progress_bar
from lfseg.core.errors import OutputError
from lfseg.core.progress import span


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "a folder for the views and their true labels and disparity")
    parser.add_argument("--grid", type=pair, default=(9, 9), metavar="ROWSxCOLS", help="default: 9x9")
    parser.add_argument("--size", type=pair, default=(512, 512), metavar="HxW", help="default: 512x512")
    parser.add_argument("--seed", type=int, metavar="N", help="render this random cluttered scene instead")


def run(args: argparse.Namespace) -> None:
    output = check_output(args)
    if output.suffix and not output.is_dir():
        raise OutputError(f"The sample is a folder of views, so {output} should have no suffix.")
    from lfseg import io, samples

    with progress_bar() as progress:
        options = {"grid": args.grid, "size": args.size, "progress": span(progress, 0, 0.6)}
        if args.seed is None:
            scene = samples.sample(**options)
        else:
            scene = samples.render_scene(args.seed, objects=22, kind="cluttered", **options)
        io.write_views(output, scene.field, overwrite=args.overwrite, progress=span(progress, 0.6, 1))
        io.write_labels(output / "gt_labels.npy", scene.labels, overwrite=args.overwrite)
        io.write_disparity(output / "gt_disparity.npy", scene.disparity, overwrite=args.overwrite)
    print(f"Saved {output}: {'x'.join(map(str, scene.field.shape))} rays, with true labels and disparity.")
