"""Go through a folder of light fields, see how much of each is labelled, and export."""

import math
from functools import partial

from lfseg.plugin import files
from lfseg.plugin.editing import once_kept
from lfseg.plugin.interaction.controls import review
from lfseg.plugin.messages import reported
from lfseg.plugin.widgets.dataset import open_dataset_dialog
from lfseg.plugin.widgets.exporting import ExportMenu
from lfseg.plugin.widgets.section import Section, note, row
from lfseg.plugin.workbench import Workbench
from lfseg.project.captures import Captures


class CapturesWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        tip = "Save this project beside its light field, and open the {} of its folder (Page {})"
        self.previous = self.command("Previous", tip.format("one before", "Up"), partial(files.step, by=-1))
        self.following = self.command("Next", tip.format("next", "Down"), partial(files.step, by=1))
        self.review = self.command(
            "Review", "Check the objects in the outer and doubtful views (R)", once_kept(review)
        )
        self.status = note()
        self.status.tooltip = "The share of the centre view that belongs to no object"
        self.training_set = self.command(
            "Training set…",
            "Save, and write all labelled captures of this folder as COCO or YOLO",
            partial(files.when_saved, then=partial(open_dataset_dialog, bench)),
        )
        self.export = ExportMenu(bench)
        line = row(self.previous, self.following, self.status)
        for place, share in enumerate((1, 1, 2)):
            line.native.layout().setStretch(place, share)
        self.extend([line, row(self.review, self.export.button, self.training_set)])
        self._captures: Captures | None = None
        self._of: tuple[object, ...] = ()

    def refresh(self) -> None:
        project = self.bench.current.project if self.bench.current else None
        if (of := (id(self.bench.current), project and project.path)) != self._of:
            self._of, self._captures = of, None
            with reported():
                self._captures = Captures.around(project) if project else None
        place, count = (self._captures.place + 1, len(self._captures.sources)) if self._captures else (1, 1)
        self.previous.enabled = place > 1
        self.following.enabled = self.training_set.enabled = bool(self._captures)  # at the last, Next saves
        left = f"{math.ceil(100 * project.unlabelled())}% unlabelled" if project else ""
        self.status.value = f"{place} of {count}, {left}" if count > 1 else left
