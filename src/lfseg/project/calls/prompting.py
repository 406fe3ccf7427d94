"""A project's calls that give a preview first: clicks and scribbles."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

from lfseg.core.errors import InputError
from lfseg.core.lazy import Array
from lfseg.core.progress import Progress
from lfseg.edits.catalogue import check_label, including
from lfseg.edits.clicked import Clicked
from lfseg.edits.edits import Edits
from lfseg.edits.marks import at_full_size
from lfseg.edits.prompts import Prompts
from lfseg.edits.store import Labels
from lfseg.labelling.clicks.model import model_name
from lfseg.project import strokes
from lfseg.project.calls.base import Base


class PromptingCalls(Base):
    def click(
        self,
        inside: Any = (),
        label: int = 1,
        outside: Any = (),
        box: Any = None,
        *,
        model: str | Path | Literal[False] | None = None,
        progress: Progress = None,
    ) -> Array:
        """Outline an object from all its prompts, which replace the last. Objects change only on `commit`.

        Parameters
        ----------
        inside, outside
            Rays ``(row, col, y, x)`` in any views, on the object and off it.
        label
            The object. If it has rays already, the prompts correct it.
        box
            ``(row, col, top, left, bottom, right)`` round it, where `bottom` and `right` are just past it.
        model
            As for `lfseg.find_objects`. With False, regions and scribbles do the work, and need no extra.
        progress
            Called as ``progress(stage, fraction)``. What it raises ends the call.

        Returns
        -------
        array
            The new `preview`: `label` on the object, and 0 elsewhere.
        """
        prompts, label = Prompts.checked(self.field.shape, inside, outside, box), check_label(label, least=1)
        return self.clicking.click(prompts, label, None if model is False else model_name(model), progress)

    @property
    def clicked(self) -> Clicked | None:
        """The object that waits for `commit`, with its ``label`` and ``prompts``, if there is one."""
        return self.history.edits.clicked

    def find_objects(self, *, model: str | Path | None = None, progress: Progress = None) -> list[int]:
        """Add what `lfseg.find_objects` finds as new objects, and give their numbers. Others stay."""
        return self.clicking.find(model_name(model), progress)

    @property
    def preview(self) -> Array | None:
        """The 4D labels that the present clicks or else scribbles give, once they have been worked out."""
        if self.clicked:
            return self.clicking.preview
        preview = self.analysis.preview
        return preview.labels if preview else None

    def scribble(
        self, scribbles: Array, view: Any = None, use_depth: bool = True, progress: Progress = None
    ) -> Array:
        """Add scribbles to those that the project has. Objects change only on `commit`.

        Parameters
        ----------
        scribbles
            Labels, ``(H, W)`` in `view` or 4D. Where they are 0, earlier scribbles stay.
        view
            ``(row, col)``; by default the centre.
        use_depth, progress
            As for `lfseg.segment_scribbles`.

        Returns
        -------
        array
            The new `preview`.
        """
        layer = strokes.as_layer(self.field, at_full_size(self.field, scribbles), view, "scribbles")
        field, before = self.analysis.field, self.scribbles.snapshot()
        preview = self.analysis.solve(before.under(layer), use_depth, progress)
        self.history.apply(
            lambda edits: edits._replace(
                scribbles=preview.scribbles if edits.scribbles is before else edits.scribbles.under(layer)
            ),
            made_on=field,
        )
        return preview.labels

    def update_preview(self, use_depth: bool = True, progress: Progress = None) -> Array | None:
        """Work out the `preview` of the present clicks or else scribbles, and give it, if there are any."""
        if self.clicked:
            self.analysis.depth(progress)
            return self.clicking.preview
        scribbles = self.scribbles.snapshot()
        return None if scribbles.is_empty else self.analysis.solve(scribbles, use_depth, progress).labels

    def proposed(self, labels: Iterable[int] | None = None, progress: Progress = None) -> Array:
        """The objects as `commit` would leave them, without changing any."""
        return self._keeping(labels, progress)(self.history.edits).objects

    def commit(
        self, labels: Iterable[int] | None = None, progress: Progress = None, *, ask_again: bool = True
    ) -> None:
        """Make the preview objects, and clear the clicks or scribbles that it came from.

        A stroke on an object corrects it. An object keeps its rays against any label not put on it.

        Parameters
        ----------
        labels
            Those to keep; by default all. The others mark the background.
        ask_again
            Whether, on a wide rig, the model first checks a clicked object's hidden parts in the outer views.
        """
        field = self.analysis.field
        if ask_again:
            self.clicking.ask_again(progress)
        self.history.apply(self._keeping(labels, progress), made_on=field)

    def _keeping(self, labels: Iterable[int] | None, progress: Progress) -> Callable[[Edits], Edits]:
        if clicked := self.clicked:
            if labels is not None and list(labels) != [clicked.label]:
                raise InputError(f"The clicks are on object {clicked.label}, so only that can be kept.")
            return self.clicking.keeping(clicked, progress)
        scribbles = self.scribbles.snapshot()
        scribbled = scribbles.counts()
        if not scribbled:
            raise InputError("There are no scribbles to commit. Draw on an object and on the background.")
        numbers = list(scribbled if labels is None else labels)
        if missing := [number for number in numbers if number not in scribbled]:
            raise InputError(f"There is no scribble with label {missing[0]}.")
        preview = self.analysis.preview or self.analysis.solve(scribbles, None, progress)
        return lambda edits: edits._replace(
            objects=strokes.kept(edits.objects, scribbles, preview.labels, numbers, preview.marked),
            scribbles=edits.scribbles.less(scribbles),
            catalogue=including(edits.catalogue, numbers),
        )

    def clear_scribbles(self) -> None:
        """Remove all scribbles and clicks, and with them the preview."""
        if self.clicked or not self.scribbles.is_empty:
            self.history.apply(lambda edits: edits._replace(scribbles=Labels(self.field.shape), clicked=None))
