"""The mouse and the keys."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from app_model.types import KeyCode, KeyMod

from lfseg.edits.picking import Mode
from lfseg.plugin import classing, clicking, editing, files, outside_changes, timing
from lfseg.plugin.canvas.orientation import Orientation, ray_at, rays_along, to_data
from lfseg.plugin.document import Document
from lfseg.plugin.interaction import tools
from lfseg.plugin.interaction.tools import Tool, in_turn
from lfseg.plugin.messages import reported
from lfseg.plugin.workbench import Workbench

Action: TypeAlias = Callable[[Workbench, Document], object]

TURN_KEYS = {
    Orientation.VIEW: "Q",
    Orientation.HORIZONTAL: "H",
    Orientation.VERTICAL: "J",
    Orientation.PATCH: "K",
}
CLASS_KEYS = range(10)
_CLICK_SLOP = 4  # screen pixels by which the pointer may move in a click
_LEVEL_STEP = 1.25


def _toggle(bench: Workbench, document: Document, orientation: Orientation) -> None:
    back = bench.turntable.orientation is orientation
    bench.turntable.turn(Orientation.VIEW if back else orientation, document.layers["views"])


def _slide(bench: Workbench, document: Document, factor: float) -> None:
    rounded = np.ceil if factor > 1 else np.floor
    bench.set_level(document, max(1, int(rounded(document.regions * factor))))


def review(bench: Workbench, document: Document) -> None:
    """Go to the next doubt."""
    from lfseg.plugin.widgets.review import next_doubt  # the widgets are built on this module

    next_doubt(bench, document)


def _escape(bench: Workbench, document: Document) -> None:
    layer = bench.viewer.layers.selection.active
    if layer is not None and layer.mode == "polygon":  # as in napari, this drops the unfinished one
        layer.mode, layer.mode = "pan_zoom", "polygon"
    else:
        in_turn(editing.escape)(bench, document)


def go_to_centre(bench: Workbench, document: Document) -> None:
    """Show the centre view, from any other view or from an EPI."""
    turntable, views = bench.turntable, document.layers["views"]
    if turntable.orientation is not Orientation.VIEW:
        turntable.turn(Orientation.VIEW, views)
    turntable.go_to(views, (*document.field.centre, *turntable.focus(views)[2:]))


#: napari's layers have uses of their own for these, so ours are given them one by one.
LAYER_KEYS: dict[str | int, Action] = {
    **{str(number): partial(classing.choose_by_key, number=number) for number in CLASS_KEYS},
    "C": classing.colour_by_class,
    "Escape": _escape,
}
KEYS: dict[str | int, Action] = {
    **LAYER_KEYS,
    **{key: partial(_toggle, orientation=each) for each, key in TURN_KEYS.items()},
    ",": partial(_slide, factor=1 / _LEVEL_STEP),
    ".": partial(_slide, factor=_LEVEL_STEP),
    "A": partial(tools.use, tool=Tool.CLICK),
    "Shift-A": partial(tools.use, tool=Tool.PICK),
    "G": in_turn(editing.step, grow=True),
    "Shift-G": in_turn(editing.step, grow=False),
    "N": in_turn(editing.new_object),
    "R": editing.once_kept(review),
    "S": partial(tools.use, tool=Tool.SCRIBBLE),
    "Shift-S": partial(tools.use, tool=Tool.BACKGROUND),
    "T": timing.track,
    "Shift-T": timing.next_doubt,
    "U": in_turn(classing.select_unclassed),
    "W": in_turn(editing.commit),
    "Shift-W": editing.clear_scribbles,
    "Home": go_to_centre,
    "Delete": in_turn(editing.delete),
    "Backspace": in_turn(editing.delete),
    "PageDown": partial(files.step, by=1),
    "PageUp": partial(files.step, by=-1),
    KeyMod.CtrlCmd | KeyCode.KeyZ: editing.undo,  # "Control-Z" would not be Cmd+Z on macOS
    KeyMod.CtrlCmd | KeyMod.Shift | KeyCode.KeyZ: editing.redo,
}


def perform(bench: Workbench, action: Action) -> None:
    """Do something to the current light field, if there is one."""
    if bench.current is not None:
        with reported():
            action(bench, bench.current)


def bind(bench: Workbench) -> None:
    """Give a workbench its viewer's mouse and keys. Through them, the viewer also keeps it alive."""
    _bind_keys(bench, bench.viewer, KEYS)
    bench.linked.connect(lambda document, role: _bind_layer(bench, document.layers[role]))
    bench.viewer.dims.events.point.connect(lambda _: timing.follow_slider(bench))
    bench.viewer.mouse_drag_callbacks.extend([partial(_hold, bench), partial(_drag, bench)])
    bench.linked.connect(lambda document, role: tools.wire(bench, document, role))
    bench.linked.connect(lambda document, role: outside_changes.watch_data(bench, document, role))


def _bind_layer(bench: Workbench, layer: Any) -> None:
    def silence(_: object = None) -> None:
        layer.help = ""  # napari's names the uses that the number keys had

    _bind_keys(bench, layer, LAYER_KEYS)
    layer.events.help.connect(silence)
    silence()


def _bind_keys(bench: Workbench, holder: Any, keys: dict[str | int, Action]) -> None:
    for key, action in keys.items():
        with suppress(ValueError):  # a key that the user or another plugin has bound stays theirs
            holder.bind_key(key, lambda _, action=action: perform(bench, action))


def _hold(bench: Workbench, viewer: Any, event: Any) -> Iterator[None]:
    bench.dragging = True
    while event.type != "mouse_release":
        yield
    bench.dragging = False


def _drag(bench: Workbench, viewer: Any, event: Any) -> Iterator[None]:
    document, on_click, active = bench.current, bench.on_click, viewer.layers.selection.active
    if document is None or event.button != 1 or viewer.dims.ndisplay != 2 or "Alt" in event.modifiers:
        return
    if tools.tool_in_use(bench) is Tool.CLICK and on_click is None:
        yield from _prompt(bench, document, event)
        return
    if tools.tool_in_use(bench) is not Tool.PICK and not (on_click and active.mode == "pan_zoom"):
        return
    if event.modifiers and on_click is None:
        yield from _collect(bench, document, event, "add" if "Shift" in event.modifiers else "remove")
        return
    ray, start = ray_at(document.layers["views"], event.position), np.array(event.pos)
    while event.type != "mouse_release":
        yield
        if np.abs(event.pos - start).max() > _CLICK_SLOP:
            return  # the camera pans
    if ray is not None:
        bench.turntable.anchor = ray
        with reported():
            if on_click is not None:
                on_click(ray)
            else:
                editing.click(bench, document, ray)


def _prompt(bench: Workbench, document: Document, event: Any) -> Iterator[None]:
    """A click or a box for the Click tool. Since a plain drag is a box, one with Shift or Ctrl pans."""
    views, camera, keys = document.layers["views"], bench.viewer.scene.camera, event.modifiers
    first, start, centre, dragged = tuple(event.position), np.array(event.pos), np.array(camera.center), False
    corner, camera.mouse_pan = event.native.globalPosition().toPoint(), False
    try:
        while event.type != "mouse_release":
            yield
            dragged |= np.abs(event.pos - start).max() > _CLICK_SLOP
            if dragged and keys:
                camera.center = centre - (0, *(event.pos - start)[::-1] / camera.zoom)
            elif dragged:
                bench.boxing.emit((corner, event.native.globalPosition().toPoint()))
    finally:
        camera.mouse_pan = True
        bench.boxing.emit(None)
    with reported():
        if dragged and not keys:
            ends = np.rint([to_data(views, each) for each in (first, event.position)]).astype(int)
            rays = ends.clip(0, np.subtract(document.field.shape, 1)).tolist()
            in_turn(clicking.box, rays=rays)(bench, document)
        elif not dragged and (ray := ray_at(views, first)):
            bench.turntable.anchor = ray
            mode = "add" if "Shift" in keys else "remove" if keys else "new"
            in_turn(clicking.click, ray=ray, mode=mode)(bench, document)


def _collect(bench: Workbench, document: Document, event: Any, mode: Mode) -> Iterator[None]:
    """Pick each region on the pointer's path, as one step of undo."""
    views, last, begun = document.layers["views"], None, False
    while True:
        here = tuple(event.position)
        if here != last and (rays := rays_along(views, last or here, here)):
            bench.turntable.anchor = rays[-1]
            with reported():
                editing.pick(bench, document, rays, mode, extend=begun)
            begun = True
        if event.type == "mouse_release":
            bench.changed.emit()
            return
        last = here
        yield
