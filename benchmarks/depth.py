"""Disparity: error on HCI and rendered scenes, hard captures, cues, refinement and time."""

import numpy as np

import lfseg
from benchmarks.common import SEEDS, data, seconds, table, yardstick
from lfseg.depth.single_view import match_view
from lfseg.metrics import bad_pixels, mean_squared_error
from lfseg.samples import render_scene

#: OAVC's bad pixels and MSE, from its authors' code given the true range.
OAVC = {"cotton": "2.47 / 0.68", "pens": "7.54 / 3.03", "antinous": "29.8 / 14.8"}
CUES = ("correspondence", "both", "defocus")
METHODS = ("outliers", "plane", "median")


def score(disparity, truth):
    """The HCI benchmark's two figures."""
    bad, squared = (
        100 * measure(disparity, truth, border=15) for measure in (bad_pixels, mean_squared_error)
    )
    return f"{bad:.2f} / {squared:.2f}"


def hci(quick):
    cues, refined, trusted = [], [], []
    for name in list(OAVC)[: 1 if quick else None]:
        if not (path := data(f"hci2016/{name}")):
            print(f"\nNo hci2016/{name} under LFSEG_DATA.")
            continue
        field = lfseg.read(path)
        truth = field.true_disparity
        cues.append(
            [name, *(score(lfseg.estimate_view_disparity(field, cue=cue), truth) for cue in CUES), OAVC[name]]
        )

        centre, confidence, _ = match_view(field, field.centre)
        right = np.abs(centre - truth) < max(0.07, 0.02 * np.ptp(truth))
        band = np.digitize(confidence, (0.5, 0.8, 0.95))
        trusted.append([name, *(100 * right[band == k].mean() for k in range(4))])

        hierarchy = lfseg.segment(field)
        noisy = centre + np.random.default_rng(0).normal(0, 0.1, centre.shape)
        for what, start, regions in (("ours", centre, 200), ("ours", centre, 2000), ("noisy", noisy, 200)):
            labels = hierarchy.labels(regions)
            after = (score(lfseg.refine_disparity(start, labels, method), truth) for method in METHODS)
            refined.append([name, what, regions, score(start, truth), *after])
    table("HCI centre views: % off by more than 0.07 / MSE x 100", ["Scene", *CUES, "OAVC"], cues)
    table("% right, by confidence", ["Scene", "Under 0.5", "To 0.8", "To 0.95", "Above"], trusted)
    table(
        "refine_disparity; noisy is ours plus noise of 0.1",
        ["Scene", "Map", "Regions", "Before", *METHODS],
        refined,
    )


def darkened(views):
    """Views that lose 40% of their brightness toward the corners of the grid."""
    rows, cols = (np.linspace(-1, 1, n, dtype=np.float32) ** 2 for n in views.shape[:2])
    gains = 1 - 0.2 * (rows[:, None] + cols)
    return (views * gains[..., None, None, None] + 0.5).astype(np.uint8)


def errors(views, truth, threshold=0.07):
    """Percent off in the centre and in all views, from plain arrays, so the cameras are estimated too."""
    disparity, centre = lfseg.estimate_disparity(views), (len(views) // 2, views.shape[1] // 2)
    return 100 * bad_pixels(disparity[centre], truth[centre], threshold), 100 * bad_pixels(
        disparity, truth, threshold
    )


def rendered(quick):
    size, results = (256, 256) if quick else (512, 512), {}
    for seed in SEEDS[: 1 if quick else None]:
        flat = render_scene(seed, size=size, kind="flat")
        glossy = render_scene(seed, size=size, gloss=1.0)
        wide = render_scene(seed, grid=(5, 5), size=size, disparity=(-20, 20))
        for name, arguments in {
            "Ten flat objects": (flat.views, flat.disparity),
            "The same, outer views up to 40% darker": (darkened(flat.views), flat.disparity),
            "The same, every other row dropped": (flat.views[::2], flat.disparity[::2]),
            "Curved, slanted and thin, all glossy": (glossy.views, glossy.disparity),
            "5x5, -20 to 20, off by more than 0.5": (wide.views, wide.disparity, 0.5),
        }.items():
            results.setdefault(name, []).append(errors(*arguments))
    means = {name: np.mean(values, axis=0) for name, values in results.items()}
    rows = [[name, centre, whole, whole / centre] for name, (centre, whole) in means.items()]
    table("Rendered scenes: % off by more than 0.07", ["Scene", "Centre", "All views", "Ratio"], rows)

    slic = yardstick(flat.views) / 81
    rows = []
    for name, scene in (("9x9, -2 to 2", flat), ("5x5, -20 to 20", wide)):
        time = seconds(lambda scene=scene: lfseg.estimate_view_disparity(scene.views))
        rows.append([name, time, time / slic])
    table(f"estimate_view_disparity at {size[0]}x{size[1]}", ["Scene", "Seconds", "In views of SLIC"], rows)


def run(quick: bool = False) -> None:
    hci(quick)
    rendered(quick)
