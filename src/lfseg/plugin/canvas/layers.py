"""The layers of a light field: how each is made, and how it follows the project."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from napari.layers import Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap

from lfseg.core.lazy import Array, Lookup
from lfseg.edits.catalogue import make_entry
from lfseg.lightfield import LightField
from lfseg.plugin.canvas import guides
from lfseg.plugin.canvas.arrays import Channel, Composite, Contours, Live, Paintable, SharedArray, Timed
from lfseg.plugin.canvas.orientation import AXES
from lfseg.plugin.changes import same
from lfseg.plugin.colours import MeanColours, class_colour, contour_colours, object_colours, random_colours
from lfseg.plugin.document import BACKGROUND, LINK, Document, Link

LayerData: TypeAlias = tuple[Any, dict[str, Any], str]

#: From the bottom of the layer list to the top. Results of effects lie just above the views.
ROLES = (
    "views",
    "disparity",
    "confidence",
    "regions",
    "contours",
    "objects",
    "preview",
    "scribbles",
    "guides",
    "marks",
)
LASTING = frozenset(ROLES) - {"confidence"}
#: Those that go on to the next capture.
HANDED_OVER = LASTING - {"scribbles", "marks"}
EDITABLE = frozenset(("objects", "scribbles"))
#: What puts a layer in its place in the world.
PLACEMENT = ("scale", "translate", "rotate", "affine")
_DISPLAY_GAMMA = 1 / 2.2
_SPARE_COLOURS = 256  # the objects' colours are set for this many numbers at a time
_OUTLIERS = 0.5  # percent of the points, at each end of the colour scale


class Content(NamedTuple):
    """What a layer should show now."""

    #: The things that its pixels, and those that its looks, are made from. They are compared by identity.
    pixels: tuple[object, ...]
    looks: tuple[object, ...]
    data: Callable[[], Any]
    settings: Callable[[], dict[str, Any]]


def picture_data(field: LightField) -> tuple[SharedArray, dict[str, Any]]:
    """The data and settings of an image layer that shows all views."""
    channels = field.views.shape[4]
    mixed = channels not in (1, 3)
    settings = {
        "rgb": channels > 1,
        "contrast_limits": (0, 255) if mixed else (field.levels.black[0], field.levels.white[0]),
        "gamma": _DISPLAY_GAMMA if field.linear and not mixed else 1,
        "projection_mode": "none",
    }
    return SharedArray.of(_pixels(field)), settings


def _pixels(field: LightField) -> Array:
    channels = field.views.shape[4]
    return field.views if channels == 3 else Channel(field.views) if channels == 1 else Composite(field)


def _views_data(document: Document) -> tuple[SharedArray, dict[str, Any]]:
    """As `picture_data`. Only this layer has an axis of time: the others show the present frame."""
    (data, settings), sequence = picture_data(document.field), document.sequence
    if sequence is None:
        return data, settings
    frames = Timed(lambda index: _pixels(sequence[index].field), len(sequence), data)
    return SharedArray.of(frames), settings | {"axis_labels": ("time", *AXES)}


def placement(views: Layer) -> dict[str, Any]:
    """What puts a 4D layer where the views are."""
    last = slice(-len(AXES), None)
    matrices = {
        "rotate": views.rotate[last, last],
        "affine": views.affine.affine_matrix[-len(AXES) - 1 :, -len(AXES) - 1 :],
    }
    return {name: getattr(views, name)[last] for name in ("scale", "translate", "units")} | matrices


def layer_data(document: Document, role: str) -> LayerData:
    """A new layer, in the form that readers give."""
    if role == "views":
        data, settings = _views_data(document)
        return data, common_settings(document, role) | settings, "image"
    content = _content(document, role)
    assert content is not None
    settings = {**common_settings(document, role), **content.settings(), **_FIRST_SETTINGS[role]}
    if role in ("regions", "contours"):
        settings["visible"] = (role == "contours") == (document.style == "contours")
    document.shown[role] = (content.pixels, content.looks)
    return content.data(), settings, "image" if role in ("disparity", "confidence") else "labels"


def name_of(document: Document, role: str) -> str:
    return document.name if role == "views" else f"{role} ({document.name})"


def common_settings(document: Document, role: str) -> dict[str, Any]:
    """What makes a layer part of a light field, and lines it up with the views."""
    settings = {
        "name": name_of(document, role),
        "axis_labels": AXES,
        "cache": False,
        "metadata": {LINK: Link(document, role)},
    }
    if (views := document.layers.get("views")) is not None:
        settings |= placement(views)
    return settings


def saved_roles(document: Document) -> list[str]:
    """The layers that a light field or a project opens with."""
    project = document.project
    wanted = {
        "views": True,
        "disparity": project.scene is not None,
        "regions": project.hierarchy is not None and not document.clicks,
        "contours": project.hierarchy is not None and not document.clicks,
        "objects": project.hierarchy is not None or bool(project.catalogue),
        "scribbles": not project.scribbles.is_empty,
    }
    return [role for role, there in wanted.items() if there]


def refill(document: Document, role: str, layer: Layer) -> None:
    """Give a layer that showed another light field the data of this one."""
    if role == "views":
        data, settings = _views_data(document)
        document.filled = data
    else:
        content = _content(document, role)
        assert content is not None
        data, settings = content.data(), content.settings()
        document.shown[role] = (content.pixels, content.looks)
    resized, layer.data = layer.data.shape != data.shape, data
    if resized and not layer.visible:  # napari measures only the layers that show
        layer.visible = True
        layer.refresh()
        layer.visible = False
    for name in settings.keys() - {"rgb"}:
        setattr(layer, name, settings[name])
    if role in EDITABLE:
        layer.selected_label = document.label


def update(document: Document, role: str, layer: Layer) -> None:
    """Redraw a layer if what it shows has changed."""
    if role == "views" and document.pixels is not document.field.views:
        document.pixels = document.field.views
        refill(document, role, layer)
    if (content := _content(document, role)) is None:
        return
    pixels, looks = document.shown.get(role, ((), ()))
    document.shown[role] = (content.pixels, content.looks)
    new_pixels, new_looks = not same(pixels, content.pixels), not same(looks, content.looks)
    if new_pixels or new_looks:
        data = content.data()
        if data.dtype != layer.data.dtype:
            layer.data = data
        else:
            layer.data.source = data.source
    redrawn = False
    for name, value in content.settings().items() if new_looks else ():
        if name == "colormap" or not np.array_equal(getattr(layer, name), value):
            setattr(layer, name, value)
            redrawn |= name == "colormap" and isinstance(layer, Labels)
    if new_pixels and not redrawn:
        layer.refresh(extent=False)


def _content(document: Document, role: str) -> Content | None:
    project = document.project
    if role in ("disparity", "confidence") and project.scene is not None:
        return _depth(document) if role == "disparity" else _confidence(document)
    if role in ("disparity", "confidence"):  # as after Swap
        looks = document.shown.get(role, ((), ()))[1] if document.sequence else ()
        return Content(
            (None,), looks, lambda: _live(np.broadcast_to(np.float32(0), project.field.shape)), dict
        )
    if role == "guides":
        return _guides(document)
    if role == "marks":
        return Content((document.marks.snapshot(),), (), lambda: Paintable(document.marks, np.uint16), dict)
    if role in ("regions", "contours"):
        if project.hierarchy is None:
            # Emptying a layer is quick; removing it makes napari collect all garbage.
            return Content((None,), (), lambda: _blank(document), dict)
        return _regions(document) if role == "regions" else _contours(document)
    return _objects(document, role) if role in ("objects", "preview", "scribbles") else None


def _depth(document: Document) -> Content:
    scene, scale = document.project.scene, document.field.depth_scale if document.metres else None
    assert scene is not None

    def values() -> np.ndarray:
        return scale.metres(scene.points.disparity) if scale else scene.points.disparity

    def settings() -> dict[str, Any]:
        sample = values()[::7]
        sample = sample[np.isfinite(sample)]
        low, high = np.percentile(sample, (_OUTLIERS, 100 - _OUTLIERS)) if len(sample) else (0, 1)
        return {
            "name": name_of(document, "metres" if scale else "disparity"),
            "contrast_limits": (float(low), float(max(high, low + 1e-3))),
            "colormap": "I Blue" if scale else "magma",
        }

    looks = (document.sequence or scene, scale)  # a video has one scale of colours
    return Content((scene, scale), looks, lambda: _live(Lookup(scene.index, values())), settings)


def _confidence(document: Document) -> Content:
    scene = document.project.scene
    assert scene is not None
    return Content((scene,), (), lambda: _live(scene.disparity.confidence), dict)


def _regions(document: Document) -> Content:
    hierarchy, count, means = document.project.hierarchy, document.regions, document.style == "mean colours"
    assert hierarchy is not None

    def settings() -> dict[str, Any]:
        if not means:
            return {"opacity": 0.6, "colormap": random_colours()}
        if document.mean_colours is None or document.mean_colours.hierarchy is not hierarchy:
            document.mean_colours = MeanColours(document.field, hierarchy)
        return {"opacity": 1.0, "colormap": document.mean_colours.colormap(count)}

    pixels = (hierarchy, count)
    return Content(
        pixels,
        pixels if means else ("random",),
        lambda: _live(document.labels(), _label_dtype(count)),
        settings,
    )


def _contours(document: Document) -> Content:
    pixels = (document.project.hierarchy, document.regions)
    return Content(
        pixels,
        ("lines",),
        lambda: _live(Contours(document.labels())),
        lambda: {"colormap": contour_colours()},
    )


def _objects(document: Document, role: str) -> Content:
    catalogue = document.project.catalogue
    largest = max(document.label, document.unused_number(), *catalogue)
    dtype, count = _label_dtype(largest), -(-largest // _SPARE_COLOURS) * _SPARE_COLOURS
    colours = {
        number: entry.colour
        for number, entry in catalogue.items()
        if number > _SPARE_COLOURS or entry.colour != make_entry(number).colour
    }
    if document.by_class:
        project = document.project
        numbers = {name: number for number, name in enumerate(project.classes, 1)}
        colours |= {
            number: class_colour(numbers.get(project.class_of.get(number, ""), 0))
            for number in {*catalogue, document.label} - {document.background}
        }
    if role == "preview" and document.cleared != document.label:
        colours[document.cleared] = BACKGROUND.colour

    def settings() -> dict[str, Any]:
        return {"colormap": object_colours(colours, count)}

    if role == "preview":
        labels = _blank(document) if document.preview is None else document.preview
        return Content((document.preview, dtype), (colours, count), lambda: _live(labels, dtype), settings)
    labels = getattr(document.project, role)
    return Content((labels.snapshot(), dtype), (colours, count), lambda: Paintable(labels, dtype), settings)


def _guides(document: Document) -> Content:
    project = document.project
    clicked, preview = project.clicked, document.preview
    sources = project.objects.snapshot(), tuple(document.listed), preview, clicked and clicked.prompts
    return Content(sources, (), lambda: _live(guides.Guides(*sources)), dict)


def _live(array: Array, dtype: Any = None) -> Live:
    return Live(lambda: array, array.shape, dtype or array.dtype)


def _blank(document: Document) -> Live:
    return _live(np.broadcast_to(np.uint16(0), document.field.shape))


def _label_dtype(largest: int) -> Any:
    """napari draws 16 bits as they are, and must first compile a kernel of its own to draw more."""
    return np.uint16 if largest <= np.iinfo(np.uint16).max else np.int32


_FIRST_SETTINGS: dict[str, dict[str, Any]] = {
    "disparity": {"rgb": False, "projection_mode": "none", "visible": False},
    "confidence": {"rgb": False, "projection_mode": "none", "contrast_limits": (0, 1)},
    "regions": {},
    "contours": {"opacity": 0.8},
    "objects": {"opacity": 0.5},
    "preview": {"opacity": 0.4},
    "guides": {"opacity": 1.0, "colormap": CyclicLabelColormap(colors=guides.COLOURS)},
    "scribbles": {"opacity": 1.0},
    "marks": {"opacity": 0.7, "colormap": object_colours({1: "#00e5ff"}, 1)},
}
