"""The head of every dock: which light field, opening and saving, and what the reader inferred."""

import textwrap
from functools import partial
from pathlib import Path

from magicgui.widgets import SpinBox
from napari.layers import Image
from qtpy.QtWidgets import QComboBox, QMenu, QSizePolicy

from lfseg.plugin import files, timing
from lfseg.plugin.document import Document
from lfseg.plugin.interaction import own_layers
from lfseg.plugin.messages import plain, reported
from lfseg.plugin.widgets.importing import show_import, size_of
from lfseg.plugin.widgets.saving import save_project
from lfseg.plugin.widgets.section import (
    Section,
    add_entry,
    ask_folder,
    ask_open,
    button,
    highlight,
    menu_button,
    note,
    row,
)
from lfseg.plugin.workbench import Workbench, is_light_field, is_stack
from lfseg.project.reversal import is_about_nearness, may_be_swapped

_WELCOME = "Open a folder of views, a light field file or a project, or drop one here."
_STACK = "This is a flat stack of {} views. They are taken row by row, from the top left."
_PICTURE = "If this picture holds lenslets or a mosaic of views, it can be opened as a light field."
_CHANNELS = "The last of this layer's five axes can be taken as the channels of a light field."
_DOUBT = "Near and far may be the wrong way round."
_SWAPPED = "You have swapped near and far."
_LONGEST_NOTE = 100  # characters; the tooltip has all of it


class SourceWidget(Section):
    needs_field = False

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.fields = QComboBox()
        self.fields.setPlaceholderText("No light field")
        self.fields.setToolTip("The light field to work on: one that is open, or an image layer of your own")
        self.fields.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.fields.activated.connect(lambda place: reported()(self._choose)(place))
        self.open = menu_button("Open", "A light field, a project or the sample", self._fill_open)
        self.save = self.command(
            "Save", "Save views, depth, regions and objects as one project (Ctrl+S)", save_project
        )
        self.save_as = menu_button(
            "",
            "Save under another name",
            lambda menu: self.entry(menu, "Save the project as…", partial(save_project, ask=True)),
        )
        self.save_as.native.setFixedWidth(20)
        top = row(self.open, self.save, self.save_as)
        top.native.layout().insertWidget(0, self.fields, 1)
        self.about = note(lines=2)
        self.swap = self.command("Swap", "Reverse depth. Your objects and scribbles stay.", files.swap)
        self.rows, self.cols = (SpinBox(value=1, min=1, max=10_000) for _ in range(2))
        self.fold = button("Use it", "Make a light field of four axes from the layer", self._fold)
        self.grid = row("Grid", self.rows, "by", self.cols)
        self.stack = row(self.grid, self.fold)
        self.restore = self.command("Restore", "Bring it back", partial(files.answer_offer, restore=True))
        self.decline = self.command(
            "Discard", "Delete it for good", partial(files.answer_offer, restore=False)
        )
        self.answers = row(self.restore, self.decline)
        notice = row(self.about, self.swap, self.answers)
        notice.native.layout().setStretch(0, 1)
        self.extend([top, notice, self.stack])
        #: The name of the layer that has to be folded into four axes before it can be used.
        self._asking: str | None = None
        self.listen(bench.viewer.layers.events.renamed, self.refresh)
        self.listen(bench.undecided, self._import)

    def refresh(self) -> None:
        document, choices = self.bench.current, self._choices()
        stacks = {each.name: each for each in choices if isinstance(each, Image) and not is_light_field(each)}
        if self._asking not in stacks:
            self._asking = None
            if document is None and stacks:
                self._ask_grid(next(iter(stacks.values())))
        names = [each.name if isinstance(each, Image) else each.layers["views"].name for each in choices]
        if names != [self.fields.itemText(place) for place in range(self.fields.count())]:
            self.fields.clear()
            self.fields.addItems(names)
        notes, field = [], None if document is None or self._asking else document.field
        if self._asking is not None:
            self.fields.setCurrentIndex(names.index(self._asking))
            layer = stacks[self._asking]
            flat = layer.ndim > 2 and is_stack(layer)
            self.grid.native.setVisible(flat)
            about = _PICTURE if layer.ndim == 2 else _CHANNELS
            self.about.value = _STACK.format(layer.data.shape[0]) if flat else about
        elif document is not None:
            self.fields.setCurrentIndex(choices.index(document))
            self.about.value, notes = _summary(document), document.field.notes
        else:
            self.fields.setCurrentIndex(-1)
            self.about.value = _WELCOME
        self.about.tooltip = plain("\n".join(each.text for each in notes))
        highlight(self.open, not choices)
        self.stack.native.setVisible(self._asking is not None)
        self.save.enabled = self.save_as.enabled = document is not None
        offer = document.offer if document else None
        if offer is not None:
            self.about.value = f"There is unsaved work from {offer}."
        self.swap.native.setVisible(offer is None and field is not None and may_be_swapped(field))
        self.answers.native.setVisible(offer is not None)

    def _choices(self) -> list[Document | Image]:
        return [*self.bench.documents, *filter(own_layers.may_be_views, self.bench.viewer.layers)]

    def _choose(self, place: int) -> None:
        choice, self._asking = self._choices()[place], None
        try:
            if isinstance(choice, Document):
                self.bench.choose(choice)
            elif is_light_field(choice):
                self.bench.take_up(choice)
            else:
                self._ask_grid(choice)
        finally:
            self.refresh()

    def _ask_grid(self, layer: Image) -> None:
        self._asking = layer.name
        self.rows.value, self.cols.value = own_layers.likely_grid(layer.data.shape[0])

    def _fold(self) -> None:
        layer = self.bench.viewer.layers[self._asking]
        if layer.ndim == 2:
            layer.visible, self._asking = False, None
            files.open_path(self.bench, Path(layer.source.path))
        else:
            own_layers.fold(self.bench, layer, (self.rows.value, self.cols.value))

    def _import(self) -> None:
        show_import(self.bench, self.native)

    def _fill_open(self, menu: QMenu) -> None:
        bench = self.bench
        add_entry(menu, "Folder of views, or project…", partial(open_folder, bench))
        add_entry(menu, "File…", lambda: _open(bench, ask_open("Open a light field")))
        add_entry(menu, "With options and a preview…", self._import)
        add_entry(menu, "The sample", partial(files.open_sample, bench))
        add_entry(menu, "The moving sample", partial(timing.open_moving_sample, bench))


def _summary(document: Document) -> str:
    """The size, and those of the reader's notes that the user may want to overrule."""
    field = document.field
    notes = [each for each in field.notes if each.is_warning or each.kind == "guessed"]
    notes = [each for each in notes if not is_about_nearness(each)]
    nearness = [_SWAPPED if document.project.work.swapped else _DOUBT] * may_be_swapped(field)
    where = " See Open > With options." * any(each.kind == "doubt" for each in notes)
    if document.sequence:  # no frame is left out here
        notes = [each for each in notes if each.option != "frame"]
        nearness.insert(0, f"{len(document.sequence):,} frames.")
    text = " ".join([size_of(field), *nearness, *(each.text for each in notes)])
    return textwrap.shorten(text, _LONGEST_NOTE - len(where), placeholder=" …") + where


def open_folder(bench: Workbench) -> None:
    _open(bench, ask_folder("Open a folder of views, or a project"))


def _open(bench: Workbench, path: Path | None) -> None:
    if path is not None:
        files.open_path(bench, path)
