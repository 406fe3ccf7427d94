"""All the work on a sequence, as one small value. What is large lies on disk, in pieces that it names."""

import secrets
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from lfseg.edits.catalogue import Catalogue, check_label, from_json, including, to_json
from lfseg.edits.changes import relabelled
from lfseg.edits.edits import Edits
from lfseg.project.camera import Camera

_NONE: Mapping[Any, Any] = MappingProxyType({})


class Trail(NamedTuple):
    """How an object came to a frame."""

    #: The frame that it was tracked from, and the model that helped, if any.
    origin: int
    model: str
    #: The sum of the doubts on the way. Of two ways to a frame, that with less strain counts.
    strain: float
    doubt: float
    reason: str


class Record(NamedTuple):
    """One frame's work."""

    #: The pieces with its objects, scribbles and clicks, and with depth that the user loaded or corrected.
    edits: str | None = None
    depth: str | None = None
    #: The objects that the user made or corrected here, and those of them that were not tracked since.
    fixed: frozenset[int] = frozenset()
    fresh: frozenset[int] = frozenset()
    trails: Mapping[int, Trail] = _NONE
    #: What has been done to all frames since `edits` was written: each ``(old, new)`` number, and a swap.
    renumbered: tuple[tuple[int, int], ...] = ()
    reversed: bool = False

    def with_edits(self, piece: str) -> Self:
        return self._replace(edits=piece, renumbered=(), reversed=False)

    def with_number(self, old: int, new: int) -> Self:
        """With an object under another number, or for 0 without it."""
        fixed, fresh = (
            frozenset(new if number == old else number for number in numbers) - {0}
            for numbers in (self.fixed, self.fresh)
        )
        trails = {new: self.trails[old]} if new and old in self.trails else {}
        trails |= {number: trail for number, trail in self.trails.items() if number != old}
        return self._replace(
            fixed=fixed, fresh=fresh, trails=trails, renumbered=(*self.renumbered, (old, new))
        )

    def applied(self, edits: Edits) -> Edits:
        """The stored edits as they now stand."""
        for old, new in self.renumbered:
            edits = relabelled(edits, edits.numbers & {old}, new)
            edits = edits._replace(catalogue={**edits.catalogue, **including({}, [new])})
        return edits.reversed() if self.reversed else edits


class Wave(NamedTuple):
    """A run of the tracker away from one frame, as far as it has come."""

    origin: int
    model: str
    numbers: frozenset[int]
    #: 1 or -1, and the last frame that it has done.
    way: int
    frame: int
    #: The strain of each object that it still carries, and the piece with the tracker's memory.
    strains: Mapping[int, float]
    memory: str | None


class State(NamedTuple):
    """Each change makes a new one. All but the `records` holds for every frame."""

    records: Mapping[int, Record] = _NONE
    catalogue: Catalogue = _NONE
    class_of: Mapping[int, str] = _NONE
    camera: Camera | None = None
    swapped: bool = False
    #: The run that was cut short, if any.
    wave: Wave | None = None
    #: Names this state in every process. None stands for no work.
    revision: str | None = None

    def changed(self, **parts: Any) -> Self:
        return self._replace(**parts, revision=secrets.token_hex(8))

    def record(self, frame: int) -> Record:
        return self.records.get(frame, Record())

    def with_record(self, frame: int, record: Record) -> Self:
        return self.changed(records={**self.records, frame: record})

    def without_wave(self) -> Self:
        """With the run that was cut short left to start again."""
        if self.wave is None:
            return self
        record = self.record(self.wave.origin)
        fresh = record.fresh | self.wave.numbers
        return self.with_record(self.wave.origin, record._replace(fresh=fresh))._replace(wave=None)

    def reversed(self) -> Self:
        """With near and far swapped, and without what rests on the depth as it was."""
        records = {
            at: each._replace(depth=None, reversed=not each.reversed) for at, each in self.records.items()
        }
        camera = None if self.camera and self.camera.from_points else self.camera
        return self.changed(records=records, camera=camera, swapped=not self.swapped)

    @property
    def pieces(self) -> set[str]:
        """The names of those that hold its work."""
        return {name for record in self.records.values() for name in (record.edits, record.depth) if name}

    def to_json(self) -> dict[str, Any]:
        records = {
            frame: record._asdict() | {"fixed": sorted(record.fixed), "fresh": sorted(record.fresh)}
            for frame, record in self.records.items()
        }
        return {
            "records": records,
            "objects": to_json(self.catalogue, self.class_of),
            "camera": self.camera and self.camera._asdict(),
            "swapped": self.swapped,
            "wave": self.wave and self.wave._asdict() | {"numbers": sorted(self.wave.numbers)},
            "revision": self.revision,
        }

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> Self:
        def record(each: dict[str, Any]) -> Record:
            fixed, fresh = (frozenset(map(check_label, each[name])) for name in ("fixed", "fresh"))
            trails = {int(number): Trail(*trail) for number, trail in each["trails"].items()}
            pairs = tuple((check_label(old), check_label(new)) for old, new in each["renumbered"])
            return Record(**each)._replace(fixed=fixed, fresh=fresh, trails=trails, renumbered=pairs)

        if wave := facts["wave"]:
            strains = {int(number): float(strain) for number, strain in wave["strains"].items()}
            wave = Wave(**wave | {"numbers": frozenset(wave["numbers"]), "strains": strains})
        records = {int(frame): record(each) for frame, each in facts["records"].items()}
        camera = facts["camera"] and Camera(**facts["camera"])
        return cls(
            records, *from_json(facts["objects"]), camera, bool(facts["swapped"]), wave, facts["revision"]
        )
