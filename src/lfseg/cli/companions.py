"""Find the file of labels or disparity that goes with a light field, from a name or a pattern."""

import glob
from pathlib import Path

from lfseg.core.errors import FormatError

HELP = (
    "FILE may also be a name inside each light field's folder or beside its file, with * for any text and "
    "{name} for the light field's name, or the folder that a run over many light fields has written."
)
_NAME = "{name}"


def anchored(pattern: str, many: bool) -> str:
    """A path from the working folder, made absolute; or a name to look for at each light field, as it is.

    With many light fields, a file here is not taken for the labels of them all.
    """
    path = Path(pattern)
    if _NAME in pattern:
        fixed = Path(pattern.partition(_NAME)[0] + "_").parent
        from_here = fixed != Path() and fixed.is_dir()
    else:
        from_here = _holds_results(path) or (not many and path.exists())
    return str(path.absolute()) if from_here else pattern


def find(pattern: str, source: Path) -> Path:
    """The one file that an `anchored` pattern names for a light field, in any letter case."""
    if _holds_results(Path(pattern)):
        return _result_for(source, Path(pattern))
    source = source.absolute()
    is_folder = source.is_dir() and source.suffix.lower() != ".lfseg"
    name = source.name if is_folder else source.stem
    # Folders side by side share their parent, so a file there has to bear the light field's name.
    folders = [source] * is_folder + [source.parent] * (not is_folder or _NAME in pattern)
    wanted = pattern.replace(_NAME, name)
    pieces = (glob.escape(piece) for piece in wanted.split("*"))
    either_case = "".join(
        f"[{c.lower()}{c.upper()}]" if c.isascii() and c.isalpha() else c for c in "*".join(pieces)
    )
    for folder in folders:
        if (folder / wanted).exists():
            return folder / wanted
        found = sorted(folder / each for each in glob.glob(either_case, root_dir=folder))  # noqa: PTH207
        found = [each for each in found if each != source]
        if found:
            return _only(found, pattern)
    places = "" if Path(wanted).is_absolute() else f" in {' or '.join(map(str, folders))}"
    raise FormatError(f"There is no {wanted}{places}.")


def _holds_results(folder: Path) -> bool:
    from lfseg.project.dataset.records import RECORDS

    return (folder / RECORDS).is_dir()


def _result_for(source: Path, folder: Path) -> Path:
    from lfseg.project.dataset.records import made_from

    found = made_from(source, folder)
    if not found:
        raise FormatError(f"{folder} has no result that was made from {source}.")
    return _only(found, str(folder))


def _only(found: list[Path], pattern: str) -> Path:
    if len(found) > 1:
        raise FormatError(f"{pattern} fits both {found[0]} and {found[1]}. Give a name that fits one.")
    return found[0]
