"""Regions and scribbles on eight more real captures, whose objects the model labels from boxes."""

import numpy as np

from benchmarks.clicks.scenes import boxed_cases
from benchmarks.common import table
from benchmarks.real import measures


def run(quick=False):
    found = {}
    for case in boxed_cases()[: 2 if quick else None]:
        truth = case.load()
        found[case.name] = dict([*measures.regions(case, truth), *measures.scribbles(case, truth)])
    if found:
        rows = [[name, *figures.values()] for name, figures in found.items()]
        means = ["Mean", *np.mean([row[1:] for row in rows], axis=0)]
        table("Captures with model-labelled objects", ["Scene", *found[rows[0][0]]], [*rows, means])
