"""The guard by which no output replaces what was read, even when asked to overwrite."""

from pathlib import Path

from lfseg.core.errors import FormatError, OutputError


def check_inputs_stay(output: str | Path, source: str | Path | None, key: str | None = None) -> None:
    """Refuse an output that is the input `source`, holds it, or is or holds one of the views in it."""
    place = Path(output).expanduser().resolve()
    if source is None or not place.exists():
        return
    for file in _files(Path(source).expanduser(), key):
        whole = file.resolve()
        if whole.exists() and any(map(place.samefile, (whole, *whole.parents))):
            raise OutputError(f"Writing {output} would replace the input {file}. Choose another output.")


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
