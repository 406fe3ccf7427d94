"""How some files are a light field: a plain value, which `reading` finds and then follows."""

from lfseg.source.lattice import Lattice
from lfseg.source.order import ViewOrder
from lfseg.source.record import Grid, Source

__all__ = ["Grid", "Lattice", "Source", "ViewOrder"]
