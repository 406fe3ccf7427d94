"""Print the tables of the docs: ``python -m benchmarks [NAME ...] [--quick]``."""

import argparse
from importlib import import_module

NAMES = [
    "real",
    "speed",
    "depth",
    "regions",
    "scribbles",
    "outer",
    "effects",
    "matte",
    "reading",
    "geometry",
    "capture",
    "projects",
]
ON_REQUEST = [
    "features",
    "clicks",
    "captures",
    "tracking",
    "cold",
    "lenslets",
    "viewer",
    "large",
    "experiments",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {NAMES}, which are the default, or {ON_REQUEST}")
    parser.add_argument("--quick", action="store_true", help="fewer and smaller scenes")
    args = parser.parse_args()
    for name in args.names or NAMES:
        import_module(f"benchmarks.{name}").run(quick=args.quick)
