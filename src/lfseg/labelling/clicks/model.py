"""Find, download and load the pretrained model. Importing this module does not import torch."""

import os
import threading
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from lfseg.core.errors import ModelError
from lfseg.core.progress import Progress, report

if TYPE_CHECKING:
    from lfseg.labelling.clicks.network import Network

DEFAULT = "facebook/sam2.1-hiera-tiny"
INSTALL = 'pip install "napari-lfseg[model]"'
_SETTINGS, _WEIGHTS = "config.json", "model.safetensors"
_LOADING = threading.Lock()


def is_installed() -> bool:
    """Whether the extra ``model`` is there."""
    return all(find_spec(name) for name in ("torch", "transformers", "huggingface_hub"))


def model_name(model: str | Path | None = None) -> str:
    """The model that a user means: the one named, or else that of ``LFSEG_MODEL``, or else the default."""
    return str(model or os.environ.get("LFSEG_MODEL") or DEFAULT)


def local_folder(name: str) -> Path | None:
    """Where a model is on this computer, or None if it has to be downloaded. This uses no network."""
    if not is_installed():
        raise ModelError(f"Clicking on objects and finding them need the extra 'model': {INSTALL}")
    from huggingface_hub import try_to_load_from_cache

    if (folder := Path(name).expanduser()).is_dir():
        return folder.resolve()
    try:
        settings, weights = (try_to_load_from_cache(name, file) for file in (_SETTINGS, _WEIGHTS))
    except ValueError:
        raise ModelError(f"The model {name} is neither a folder nor a name such as {DEFAULT}.") from None
    return Path(weights).parent if isinstance(settings, str) and isinstance(weights, str) else None


def download_size(name: str) -> str:
    """What downloading a model takes, such as ``"156 MB"``. This asks the hub."""
    return f"{_fetch(name, _WEIGHTS, dry_run=True).file_size / 1e6:.0f} MB"


def obtain(name: str, progress: Progress = None) -> Path:
    """The folder of a model, which is downloaded if it is not here."""
    if (folder := local_folder(name)) is not None:
        return folder
    stage, caller = f"Downloading {name} ({download_size(name)})", threading.get_ident()

    class Bar(tqdm):
        """On the terminal, unless there is a callback."""

        def __init__(self, **options: Any) -> None:
            self.done, self.size = options.get("initial", 0), options.get("total") or 1
            super().__init__(None, stage, self.size, disable=bool(progress), unit="B", unit_scale=True)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            self.done += n or 0
            if threading.get_ident() == caller:
                report(progress, stage, min(self.done / self.size, 1))

    report(progress, stage, 0)
    _fetch(name, _SETTINGS, tqdm_class=lambda **_: tqdm(disable=True))
    return Path(_fetch(name, _WEIGHTS, tqdm_class=Bar)).parent


def load(name: str, progress: Progress = None) -> "Network":
    """A model, ready to use. The last one stays in memory."""
    with _LOADING:
        folder = obtain(name, progress)
        report(progress, "Loading the model", 1)
        return _network(folder)


@lru_cache(1)
def _network(folder: Path) -> "Network":
    if missing := [file for file in (_SETTINGS, _WEIGHTS) if not (folder / file).is_file()]:
        raise ModelError(
            f"{folder} has no {missing[0]}. Weights in other formats can run code, and are not read."
        )
    try:
        from lfseg.labelling.clicks.network import Network
    except ImportError as error:
        raise ModelError(f"The extra 'model' does not work ({error}). Install it again: {INSTALL}") from None
    try:
        return Network(folder)
    except Exception as error:  # a damaged file fails in a way of its own in each of three libraries
        raise ModelError(f"Cannot load {folder} as a SAM 2.1 model: {error}") from error


def _fetch(name: str, file: str, **options: Any) -> Any:
    from huggingface_hub import errors, hf_hub_download

    try:
        return hf_hub_download(name, file, **options)
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
        raise ModelError(f"There is no folder {name}, and no model of that name with a {file}.") from None
    except (OSError, errors.DryRunError) as error:
        raise ModelError(
            f"Cannot download the model {name}. Connect to the internet and try again. Or run "
            f"`hf download {name} {_SETTINGS} {_WEIGHTS} --local-dir FOLDER` on another computer, "
            f"copy FOLDER here, and set LFSEG_MODEL to its path. The cause: {error}"
        ) from None
