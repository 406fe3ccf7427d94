"""Find, download, convert and load the pretrained model."""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfseg.core.errors import Cancelled, ModelError, OutputError
from lfseg.core.progress import Progress, report
from lfseg.core.staging import atomic, can_write

if TYPE_CHECKING:
    from lfseg.labelling.clicks.network import Network

DEFAULT = "facebook/sam2.1-hiera-tiny"
INSTALL = 'pip install "napari-lfseg[model]"'
#: What is downloaded of the default, so that a change on the hub cannot change anyone's results.
_REVISIONS = {DEFAULT: "de431c4043854a71d8101e17995dfe596bf101a5"}
_FILES = _SETTINGS, _WEIGHTS = "config.json", "model.safetensors"
_CONVERSION = 3  # raise it with any change to the graphs, so that models are converted again
_LOADING = threading.Lock()


def is_installed() -> bool:
    """Whether the extra ``model`` is there."""
    return all(find_spec(name) for name in ("onnx", "onnxruntime", "safetensors", "huggingface_hub"))


def model_name(model: str | Path | None = None) -> str:
    """The model that a user means: the one named, or else that of ``LFSEG_MODEL``, or else the default."""
    return str(model or os.environ.get("LFSEG_MODEL") or DEFAULT)


def local_folder(name: str) -> Path | None:
    """Where a model is on this computer, or None if it has to be downloaded. This uses no network."""
    if not is_installed():
        raise ModelError(f"Clicking on objects and finding them need the extra 'model': {INSTALL}")
    from huggingface_hub import constants

    if (folder := Path(name).expanduser()).is_dir():
        return folder.resolve()
    if name in _REVISIONS:  # its place is known, and the hub's client is slow to import
        folder = Path(
            constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}/snapshots/{_REVISIONS[name]}"
        )
        return folder if all((folder / file).is_file() for file in _FILES) else None
    from huggingface_hub import try_to_load_from_cache

    try:
        settings, weights = (try_to_load_from_cache(name, file) for file in _FILES)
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
    from tqdm import tqdm

    stage, ended, share = f"Downloading {name} ({download_size(name)})", False, 0.0
    result: Future[str] = Future()

    class Bar(tqdm):
        """On the terminal, unless there is a callback."""

        def __init__(self, **options: Any) -> None:
            self.done, self.size = options.get("initial", 0), options.get("total") or 1
            super().__init__(None, stage, self.size, disable=bool(progress), unit="B", unit_scale=True)

        def update(self, n: float | None = 1) -> None:
            nonlocal share
            if ended:
                raise Cancelled
            super().update(n)
            self.done += n or 0
            share = min(self.done / self.size, 1)

    def download() -> None:
        try:
            _fetch(name, _SETTINGS, tqdm_class=lambda **_: tqdm(disable=True))
            result.set_result(_fetch(name, _WEIGHTS, tqdm_class=Bar))
        except Exception as error:
            result.set_exception(error)

    report(progress, stage, 0)
    # On a thread of its own, so that a cancel need not wait for a connection that has stalled.
    threading.Thread(target=download, daemon=True).start()
    try:
        while wait([result], 0.05).not_done:
            report(progress, stage, share)
    finally:
        ended = True
    return Path(result.result()).parent


def _fetch(name: str, file: str, **options: Any) -> Any:
    from huggingface_hub import constants, errors, hf_hub_download

    # The hub's other route, Xet, cannot be stopped once it has begun.
    before, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        return hf_hub_download(name, file, revision=_REVISIONS.get(name), **options)
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
        raise ModelError(f"There is no folder {name}, and no model of that name with a {file}.") from None
    except Exception as error:  # those of the network come from several libraries, with no base in common
        raise ModelError(
            f"Cannot download the model {name}. Connect to the internet and try again. Or run "
            f"`hf download {name} {_SETTINGS} {_WEIGHTS} --local-dir FOLDER` on another computer, "
            f"copy FOLDER here, and set LFSEG_MODEL to its path. The cause: {error}"
        ) from None
    finally:
        constants.HF_HUB_DISABLE_XET = before


def load(name: str, progress: Progress = None) -> "Network":
    """A model, ready to use. The last one stays in memory."""
    with _LOADING:
        folder = obtain(name, progress)
        report(progress, "Loading the model", 1)
        return _network(folder)


@lru_cache(1)
def _network(folder: Path) -> "Network":
    """A model is converted at its first use, and again only if what that made cannot be read."""
    from filelock import FileLock

    from lfseg.labelling.clicks.network import Network

    if missing := [file for file in _FILES if not (folder / file).is_file()]:
        raise ModelError(
            f"{folder} has no {missing[0]}. Weights in other formats can run code, and are not read."
        )
    stamps = [(status.st_size, status.st_mtime_ns) for status in ((folder / file).stat() for file in _FILES)]
    name = hashlib.sha256(repr((str(folder), stamps, _CONVERSION)).encode()).hexdigest()[:16]
    with _cache() as cache, FileLock(cache / f"{name}.lock"):
        with suppress(Exception):  # onnxruntime's errors have no base of their own
            return Network(cache / name)
        shutil.rmtree(cache / name, ignore_errors=True)
        try:
            from lfseg.labelling.clicks.conversion import convert

            with atomic(cache / name) as staged:
                convert(folder / _SETTINGS, folder / _WEIGHTS, staged)
            return Network(cache / name)
        except ImportError as error:
            raise ModelError(
                f"The extra 'model' does not work ({error}). Install it again: {INSTALL}"
            ) from None
        except OutputError as error:
            raise ModelError(f"Cannot keep the converted model. {error}") from None
        except Exception as error:  # a damaged file fails in a way of its own in each of three libraries
            raise ModelError(f"Cannot load {folder} as a SAM 2.1 model: {error}") from error


@contextmanager
def _cache() -> Iterator[Path]:
    """Where converted models are kept. A user with no home to write to converts in each process."""
    from platformdirs import user_cache_path

    if (usual := user_cache_path("lfseg") / "models").is_absolute() and can_write(usual):
        usual.mkdir(parents=True, exist_ok=True)
        yield usual
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield Path(folder)
