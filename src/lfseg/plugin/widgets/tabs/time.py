"""The controls of a video, which show only while one is open."""

from functools import partial

from qtpy.QtWidgets import QMenu

from lfseg import io
from lfseg.plugin import editing, timing
from lfseg.plugin.document import Document
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets.saving import file_stem
from lfseg.plugin.widgets.section import Section, ask_save, highlight, menu_button, row
from lfseg.plugin.workbench import Workbench
from lfseg.reading.mapping import place_in_input

_ARRAYS = "NumPy (*.npy);;HDF5 (*.h5);;A folder for each frame (*)"
#: Each entry of the menu: what it writes, the end of its name, and its forms.
_EXPORTS = {
    "Labels": ("objects", "objects", _ARRAYS),
    "Table of the objects' paths": ("table", "paths", "CSV (*.csv)"),
    "Film of the objects in this view": ("objects", "film", "MP4 (*.mp4);;WebP (*.webp);;GIF (*.gif)"),
    "Disparity": ("disparity", "disparity", _ARRAYS),
}


class TimeWidget(Section):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        tip = "Carry new and corrected objects through all frames. What you made stays as it is (T)"
        self.track = self.command("Track", tip, timing.track)
        tip = "Go to the next frame in which a tracked object may be wrong (Shift+T)"
        self.doubt = self.command("Doubtful frame", tip, timing.next_doubt)
        self.export = menu_button("Export all frames", "Labels, paths, a film or disparity", self._fill)
        self.append(row(self.track, self.doubt, self.export))
        self.listen(bench.jobs.ended, self.refresh)

    def refresh(self) -> None:
        document = self.bench.current
        sequence = document and document.sequence
        self.native.setVisible(bool(sequence))
        if document and sequence:
            running = self.bench.jobs.has(timing.TRACKING, document)
            self.track.text = "Go on tracking" if sequence.is_cut_short and not running else "Track"
            highlight(self.track, not running and (sequence.is_due or document.pending))

    def _fill(self, menu: QMenu) -> None:
        for title, export in _EXPORTS.items():
            self.entry(menu, f"{title}…", partial(_export, *export))


def _export(what: str, ending: str, forms: str, bench: Workbench, document: Document) -> None:
    def ask() -> None:
        sequence, field = document.sequence, document.field
        if sequence and (path := ask_save("Export all frames", f"{file_stem(document)}-{ending}", forms)):
            view = place_in_input(field, bench.view) if ending == "film" else None
            write = partial(io.write_sequence, path, sequence, what, view=view, overwrite=True)
            bench.jobs.run(
                "Exporting",
                lambda progress: write(progress=progress),
                lambda _: tell(f"Exported {path}"),
                writes=True,
            )

    editing.when_kept(bench, document, ask)
