"""The scores of ``lfseg evaluate`` as tables and as JSON."""

import json
import math
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

#: The scores of one light field: for each thing that was scored, by the metric's name.
Card: TypeAlias = dict[str, dict[str, float]]


class _Score(NamedTuple):
    title: str
    heading: str
    factor: int = 1
    unit: str = ""


_SCORES = {
    "regions": _Score("Regions in a view", "regions"),
    "accuracy": _Score("Rays with the true label", "right", 100, "%"),
    "achievable_accuracy": _Score("Achievable segmentation accuracy", "ASA", 100, "%"),
    "achievable_accuracy_per_view": _Score("The same, each view alone", "ASA/view", 100, "%"),
    "boundary_recall": _Score("Boundary recall", "recall", 100, "%"),
    "undersegmentation_error": _Score("Undersegmentation error (Khan)", "UE-Khan"),
    "undersegmentation_error_stutz": _Score("Undersegmentation error (Stutz)", "UE-Stutz"),
    "depth_edge_recall": _Score("Depth edge recall", "edges", 100, "%"),
    "compactness": _Score("Compactness", "compact"),
    "self_similarity_error": _Score("Self-similarity error", "self-sim", 1, "px"),
    "view_similarity": _Score("View similarity", "view-sim"),
    "bad_pixels": _Score("Bad pixels", "bad", 100, "%"),
    "mean_squared_error": _Score("Mean squared error x 100", "MSEx100", 100),
}


def of_one(card: Card, as_json: bool) -> str:
    """A line for each metric, with a column for each thing that was scored."""
    if as_json:
        return json.dumps(_plain(card), indent=2)
    lines = [["", *card, ""]] * (len(card) > 1)
    for name in _names([card]):
        lines.append(
            [_SCORES[name].title, *(_cell(name, each) for each in card.values()), _SCORES[name].unit]
        )
    return _aligned(lines)


def of_many(cards: dict[str, Card], as_json: bool) -> str:
    """A line for each light field, and one for the mean."""
    mean = _mean(list(cards.values()))
    if as_json:
        scenes = {path: _plain(card) for path, card in cards.items()}
        return json.dumps({"scenes": scenes, "mean": _plain(mean)}, indent=2)
    names = _names(list(cards.values()))
    lines = [["", *(f"{_SCORES[name].heading} {_SCORES[name].unit}".strip() for name in names)]]
    for path, card in [*cards.items(), ("mean", mean)]:
        for who, scores in card.items():
            lines.append(
                [f"{path}, {who}" if len(card) > 1 else path, *(_cell(name, scores) for name in names)]
            )
    return _aligned(lines)


def _mean(cards: list[Card]) -> Card:
    """Of the metrics that every light field has."""
    return {
        who: {
            name: fmean(card[who][name] for card in cards)
            for name in scores
            if all(name in card[who] for card in cards)
        }
        for who, scores in cards[0].items()
    }


def _names(cards: list[Card]) -> list[str]:
    return [name for name in _SCORES if any(name in scores for card in cards for scores in card.values())]


def _cell(name: str, scores: dict[str, float]) -> str:
    digits = 0 if name == "regions" else 3
    return f"{_SCORES[name].factor * scores[name]:.{digits}f}" if name in scores else "-"


def _aligned(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in lines
    )


def _plain(card: Card) -> dict[str, Any]:
    """With null for what is not finite, and no level of names for a single result."""
    plain = {
        who: {name: score if math.isfinite(score) else None for name, score in scores.items()}
        for who, scores in card.items()
    }
    return plain if len(plain) > 1 else plain.popitem()[1]
