"""Fit lfseg's weights on its own renders, and write them over the shipped ones."""

import argparse
from pathlib import Path

from training import clicks, depth, regions, scribbles
from training.examples import examples

#: Each reads what those before it give.
AFTER_DEPTH = {"regions": regions.fit, "scribbles": scribbles.fit, "clicks": clicks.fit}


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["depth", *AFTER_DEPTH])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--resume", action="store_true", help="start depth from the shipped weights")
    parser.add_argument(
        "--tiny", type=Path, metavar="FOLDER", help="only try the code, and write into FOLDER"
    )
    args = parser.parse_args(arguments)
    if args.tiny:
        args.tiny.mkdir(parents=True, exist_ok=True)
    if "depth" in args.parts:
        depth.fit(args.seed, args.resume, args.tiny)
    if fits := [fit for name, fit in AFTER_DEPTH.items() if name in args.parts]:
        scenes = examples(args.tiny)
        for fit in fits:
            fit(scenes, args.seed, args.tiny)


if __name__ == "__main__":
    main()
