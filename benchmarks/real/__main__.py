"""A part of the table: ``python -m benchmarks.real [PART ...] [--scenes REGEX] [--fit]``."""

import argparse
import re

from benchmarks.real import PARTS, run

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {list(PARTS)}")
    parser.add_argument("--scenes", default="", help="only the scenes whose names match this")
    parser.add_argument("--fit", action="store_true", help="only the scenes for fitting")
    args = parser.parse_args()
    run(
        parts=args.parts or PARTS,
        wanted=lambda case: re.search(args.scenes, case.name) and case.fit >= args.fit,
    )
