"""Write an effect as a picture, a cut-out, all views, a film or a focal stack."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from magicgui.widgets import FloatSpinBox, SpinBox
from qtpy.QtWidgets import QMenu

from lfseg import io
from lfseg.core.progress import Progress, span
from lfseg.effects import Refocuser
from lfseg.plugin.document import Document
from lfseg.plugin.effect_renderer import Rendered, Settings
from lfseg.plugin.interaction.controls import perform
from lfseg.plugin.messages import tell
from lfseg.plugin.widgets.exporting import ARRAYS, FOLDER
from lfseg.plugin.widgets.saving import file_stem
from lfseg.plugin.widgets.section import add_entry, ask_save, menu_button, row
from lfseg.plugin.workbench import Workbench
from lfseg.project.captures import capture_of
from lfseg.writing.animation import FPS, SECONDS
from lfseg.writing.exports import Request, Target

_FILMS = "WebP (*.webp);;MP4 (*.mp4);;GIF (*.gif)"
_FORMS = {
    "picture": "PNG (*.png);;JPEG (*.jpg);;TIFF (*.tif)",
    "cut-out": "PNG (*.png);;TIFF (*.tif)",
    "set of cut-outs": FOLDER,
    "light field": f"{FOLDER};;{ARRAYS}",
    "parallax loop": _FILMS,
    "focus pull": _FILMS,
    "focal stack": "TIFF (*.tif)",
}


class Work(NamedTuple):
    """What the controls say, and the job that renders it."""

    settings: Settings
    #: Where its slider stands.
    focus: float
    render: Callable[[Progress], Rendered]


class EffectExports:
    """The Export button of the Effects tab, and the length and rate of its films."""

    def __init__(self, bench: Workbench, work: Callable[[Document], Work]) -> None:
        self._bench, self._work = bench, work
        self.button = menu_button("Export", "Write the effect to a file", self._fill)
        #: The focus at which a pull starts.
        self.start: float | None = None
        self.seconds = FloatSpinBox(value=SECONDS, min=0.5, max=600, step=0.5)
        self.fps = SpinBox(value=int(FPS), min=4, max=120)
        self.film = row("Films: seconds", self.seconds, "fps", self.fps)

    def _fill(self, menu: QMenu) -> None:
        if (document := self._bench.current) is None:
            return
        (settings, focus, _), chosen = self._work(document), document.listed

        def add(form: str, what: str = "", enabled: bool = True, **choices: Any) -> None:
            action = partial(self._export, form=form, **choices)
            add_entry(menu, f"As a {form}{what}…", partial(perform, self._bench, action), enabled)

        if settings.effect == "cut-out":
            add("cut-out", " of this view", objects=[chosen])
            add("set of cut-outs", " of all views", objects=[chosen])
            return
        add("picture")
        add("light field")
        add("parallax loop")
        if settings.effect not in ("refocus", "see past"):
            return
        add("focal stack")
        menu.addSeparator()
        if len(chosen) == 2 and settings.effect == "refocus":
            for ends in (chosen, chosen[::-1]):
                first, last = (document.project.catalogue[number].name for number in ends)
                add("focus pull", f" from {first} to {last}", objects=[[number] for number in ends])
        elif settings.effect == "refocus":
            add("focus pull", " between two selected objects", enabled=False)
        add_entry(menu, "Start a focus pull at this focus", partial(setattr, self, "start", focus))
        if self.start is not None:
            add("focus pull", f" from {self.start:.2f} to this focus", depths=(self.start, focus))

    def _export(
        self,
        bench: Workbench,
        document: Document,
        form: str,
        objects: Sequence[list[int]] = (),
        depths: Sequence[float] = (),
    ) -> None:
        (settings, _, render), view, source = self._work(document), bench.view, document.field
        masks = [Request(document.project, objects=numbers).mask() for numbers in objects]
        name = f"{file_stem(document)} {settings.effect if form in ('picture', 'light field') else form}"
        if (path := ask_save(f"Export a {form}", name.replace(" ", "-"), _FORMS[form])) is None:
            return
        film = Target(
            path, overwrite=True, exposure=settings.exposure, seconds=self.seconds.value, fps=self.fps.value
        )
        lens: dict[str, Any] = {"blur": settings.blur, "aperture": settings.aperture}

        def write(progress: Progress) -> None:
            io.check_inputs_stay(path, source)
            result, _, scene, focus, refocuser, gap = render(span(progress, 0, 0.3))
            if gap:
                gap.check()
            facts = document.project.provenance
            facts["settings"]["effect"] = settings._asdict() | {"focus": focus}
            target = replace(film, progress=span(progress, 0.3, 1), facts=facts)
            # Objects that stayed sharp would defeat a moving focus.
            moving = (
                refocuser
                if refocuser and settings.effect == "see past"
                else Refocuser(source, disparity=scene)
            )
            if form == "picture":
                target.write_picture(result, result.views[(0, 0) if refocuser else view])
            elif settings.effect == "cut-out":
                edge: dict[str, Any] = {"choke": settings.choke, "feather": settings.feather}
                edge |= {"view": view if form == "cut-out" else None, "order_of": source}
                edge["originals"] = capture_of(document.project)
                io.write_cutouts(path, source, masks[0], disparity=scene, **edge, **target.picture_options)
            elif form == "focal stack":
                io.write_focal_stack(path, moving, **lens, **target.picture_options)
            elif form == "focus pull":
                ends: Sequence[Any] = masks or depths
                io.write_focus_pull(path, moving, ends[0], ends[1], **lens, **target.film_options)
            elif refocuser and focus is not None:
                target.write_effect(refocuser.all_views(focus, **lens), scene)
            else:
                target.write_effect(result, scene)

        bench.jobs.run("Exporting", write, lambda _: tell(f"Wrote {path}"), writes=True)
