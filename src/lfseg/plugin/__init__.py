"""The napari plugin: a thin front on `lfseg.Project`. Only its `widgets` import Qt."""

NAME = "napari-lfseg"
