"""What is taken from a project."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lfseg import io
from lfseg.core.errors import InputError
from lfseg.core.progress import Progress

if TYPE_CHECKING:
    from lfseg.core.lazy import Array
    from lfseg.edits.catalogue import Catalogue
    from lfseg.edits.edits import Edits
    from lfseg.edits.store import Labels
    from lfseg.lightfield import DepthScale, View
    from lfseg.project import Project


@dataclass(frozen=True)
class Request:
    """What is taken from a project. Its objects are taken at once, so later edits do not reach the export."""

    project: "Project"
    #: The level; by default the usual one, or the finest if that is coarser.
    regions: int | None = None
    #: The objects; by default all.
    objects: Sequence[int] | None = None
    metres: bool = False
    edits: "Edits" = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "edits", self.project.history.edits)

    @property
    def rays(self) -> "Labels":
        """Those of the chosen objects. Missing views have none."""
        from lfseg.edits.store import Labels

        objects, missing = self.edits.objects, self.project.field.missing
        rays = Labels(
            objects.shape, {at: view for at, view in objects.chunks.items() if not missing.flat[at]}
        )
        others = self.edits.catalogue.keys() - self.numbers
        return rays.renumbered(others, 0) if others else rays

    @property
    def legend(self) -> "Catalogue":
        """The names and colours of the chosen objects."""
        return {number: self.edits.catalogue[number] for number in self.numbers}

    @property
    def facts(self) -> dict[str, Any]:
        """What an export records of how it was made."""
        chosen = {"regions": self.regions, "objects": self.objects and self.numbers, "metres": self.metres}
        facts = self.project.provenance
        facts["settings"]["export"] = {name: value for name, value in chosen.items() if value}
        return facts

    @property
    def numbers(self) -> list[int]:
        """Those of the chosen objects."""
        known = self.edits.catalogue
        if missing := sorted(set(self.objects or ()) - known.keys()):
            listed = ", ".join(map(str, known)) or "none"
            raise InputError(
                f"{self.project.field.name} has no object {missing[0]}. Its objects are: {listed}."
            )
        return list(known if self.objects is None else map(int, self.objects))

    @property
    def scale(self) -> "DepthScale | None":
        """What turns disparity into metres, if those are asked for."""
        source = self.project.field
        if self.metres and source.depth_scale is None:
            raise InputError(
                f"The camera of {source.name} is not known, so there is no scale in metres. "
                "Give --baseline and --focal-length, or calibrate the project first."
            )
        return source.depth_scale if self.metres else None

    def labels(self, progress: Progress = None) -> "Array":
        """The regions of the level, which are computed if the project has none."""
        from lfseg.project.calls.painting import DEFAULT_REGIONS

        hierarchy = self.project.hierarchy or self.project.segment(progress=progress)
        return hierarchy.labels(
            min(DEFAULT_REGIONS, hierarchy.n_leaves) if self.regions is None else self.regions
        )

    def mask(self) -> "Array":
        """Where the chosen objects are, which must be somewhere."""
        if self.rays.counts().keys().isdisjoint(numbers := self.numbers):
            lack = "The chosen objects are empty" if numbers else "There are no objects yet"
            raise InputError(f"{lack}. Pick, paint or scribble one first.")
        return self.rays.mask(numbers)

    def classes(self, unclassed: int = 0) -> tuple["Catalogue", dict[int, int]]:
        """The classes, and that of each chosen object.

        Those without one share the class "object", whose number is the next, or `unclassed` if that is more.
        """
        from lfseg.edits.catalogue import make_entry
        from lfseg.reading.formats.coco import NO_CLASS

        names = dict.fromkeys([*self.project.classes, *self.edits.class_of.values()])
        known = {name: number for number, name in enumerate(names, 1)}
        class_of = {number: self.edits.class_of.get(number, NO_CLASS) for number in self.numbers}
        if NO_CLASS in class_of.values():
            known.setdefault(NO_CLASS, max(unclassed, len(known) + 1))
        classes = {number: make_entry(number, name) for name, number in known.items()}
        return classes, {number: known[name] for number, name in class_of.items()}

    def table(self, view: "View", others: bool) -> list[dict[str, Any]]:
        """A row for each object in `view`. With `others`, one that it lacks is taken where it is largest."""
        import numpy as np

        from lfseg.project.measuring import measure

        source, rays, disparity = self.project.field, self.rays, self.project.analysis.depth().disparity
        counts, views = rays.counts(), dict.fromkeys(self.numbers, view)
        for number in set(counts) - set(np.unique(rays[view]).tolist()) if others else ():
            areas = [runs.lengths[runs.labels == number].sum() for runs in rays.all_runs()]
            views[number] = divmod(int(np.argmax(areas)), source.grid[1])
        found = {each: measure(source, rays, disparity, each) for each in set(views.values())}
        return [
            {"object": number, "name": entry.name, "class": self.edits.class_of.get(number, "")}
            | {"rays": counts.get(number, 0), "row": views[number][0], "col": views[number][1]}
            | found[views[number]].get(number, {"area": 0})
            for number, entry in self.legend.items()
        ]

    def cloud(self) -> "io.Cloud":
        """The points of the chosen objects, or else of the whole scene."""
        from lfseg.project.measuring import point_cloud

        return point_cloud(self.project.field, self.project.analysis.depth().scene, self.rays, self.objects)
