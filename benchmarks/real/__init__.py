"""Accuracy on real data and on renders that look like captures, beside the last release's."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.common import table
from benchmarks.real import measures, scenes

#: What `measure` gave at f508483, the release of version 0.2.0.
RELEASE = Path(__file__).with_name("release.json")
PARTS = {
    "depth": (measures.depth, scenes.depth_cases),
    "regions": (measures.regions, scenes.object_cases),
    "scribbles": (measures.scribbles, scenes.object_cases),
}


def measure(parts=PARTS, wanted=lambda case: True):
    """Yield each case, the name of a measure, and its figure."""
    for part in parts:
        measured, cases = PARTS[part]
        for case in filter(wanted, cases()):
            for name, figure in measured(case, case.load()):
                yield case, name, float(figure)


def run(quick=False, parts=PARTS, wanted=None):
    """Print the table, and under it the means of each kind. `quick` takes the rendered rooms only."""
    release, rows, groups = json.loads(RELEASE.read_text()), [], {}
    for case, name, figure in measure(parts, wanted or (lambda case: case.rendered or not quick)):
        before, use = release[case.name][name], "fit" if case.fit else "report"
        rows.append([name, case.name, use, before, figure, figure / max(before, 0.01)])
        kind = "Depth off, %" if name.startswith("Depth") else name
        groups.setdefault((kind, "all rooms" if case.rendered else "all data", use), []).append(
            (before, figure)
        )
    rows.sort(key=lambda row: row[0].split(" by ")[0])
    for key, figures in sorted(groups.items()):
        before, now = np.mean(figures, 0) if "IoU" in key[0] else gmean(np.maximum(figures, 0.01))
        rows.append([f"**{key[0]}**", *key[1:], before, now, now / before])
    title = "Real data and capture-like rooms. Means are geometric, but for IoU"
    table(title, ["Measure", "Scene", "Use", "0.2.0", "Now", "Ratio"], rows)
