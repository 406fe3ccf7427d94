"""The guard by which no output replaces what was read, even when asked to overwrite."""

from contextlib import suppress
from pathlib import Path

from lfseg.core.errors import FormatError, LightFieldError, OutputError
from lfseg.source import Source


def check_inputs_stay(output: str | Path, source: Source | str | Path | None, key: str | None = None) -> None:
    """Refuse an output that is the input `source`, holds it, or is or holds one of the views in it.

    The files that a project was made from count too. It knows them by their contents, wherever they lie.
    """
    place = Path(output).expanduser().resolve()
    if source is None or not place.exists():
        return
    path = source.path if isinstance(source, Source) else Path(source).expanduser()
    record = source if isinstance(source, Source) else _source_of_project(Path(source).expanduser())
    files = [*(_files(path, key) if path else ()), *(record.paths if record else ())]
    for file in (*files, *(record.found_at(place) if record else ())):
        whole = file.resolve()
        if whole.exists() and any(map(place.samefile, (whole, *whole.parents))):
            raise OutputError(f"Writing {output} would replace the input {file}. Choose another output.")


def _source_of_project(path: Path) -> Source | None:
    from lfseg.project.container import damage_named, read_manifest
    from lfseg.project.migrations import attributes_of

    with suppress(LightFieldError), damage_named(path):  # damage is named when it is opened
        return Source.from_json(attributes_of(path / read_manifest(path)["parts"]["field"])["source"])
    return None


def _files(source: Path, key: str | None) -> list[Path]:
    """The source, and what is read in it. Where that is not plain, all that it holds."""
    from lfseg.reading import folders
    from lfseg.reading.formats import zarr_store

    if not source.is_dir():
        return [source]
    if zarr_store.is_store(source):
        return [source, *source.rglob("*")]
    try:
        return [source, *folders.find_input(source, key, one_image=False)]
    except FormatError:
        return [source, *source.iterdir()]
