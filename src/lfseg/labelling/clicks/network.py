"""SAM 2.1 on torch: pictures and marks in, masks out. No other module imports torch."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import interpolate
from transformers import Sam2Config, Sam2Model
from transformers.utils import logging

from lfseg.core.threads import thread_count
from lfseg.edits.prompts import Mark

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of the pictures that it was trained on
_SURE = 4.0  # the logit of a mask that the model did not make


class Encoding(NamedTuple):
    """What the model makes of one picture."""

    size: tuple[int, int]
    maps: list[torch.Tensor]
    nbytes: int


class Masks(NamedTuple):
    """The model's four answers: its own choice, then a small, a middling and a large reading of the marks."""

    #: ``(4, 256, 256)`` float32 over the whole picture, above 0 inside.
    logits: np.ndarray
    #: ``(4,)``: the IoU that it expects of each.
    scores: np.ndarray


class Network:
    """The model in a folder, on a GPU where there is one, and in bfloat16 where that is quicker."""

    def __init__(self, folder: Path) -> None:
        self.device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        self.dtype = torch.bfloat16 if _has_bfloat16(self.device) else torch.float32
        self._model = model = _read(folder).requires_grad_(False).to(self.device)
        self._places = model.get_image_wide_positional_embeddings().to(self.dtype)
        # Not the prompt encoder: bfloat16 would round a click's place to four pixels.
        model.vision_encoder.to(self.dtype)
        model.mask_decoder.to(self.dtype)
        # The decoder computes four masks, and by itself hands out one or three.
        model.mask_decoder._dynamic_multimask_via_stability = lambda *all_four: all_four
        model.mask_decoder.transformer.register_forward_pre_hook(_channels_last, with_kwargs=True)

    def pixels(self, picture: np.ndarray) -> torch.Tensor:
        """An ``(H, W, 3)`` uint8 picture as the model takes it."""
        side = self._model.prompt_encoder.input_image_size
        pixels = _resized(torch.tensor(picture).permute(2, 0, 1) / 255, (side, side))
        return (pixels - torch.tensor(_MEAN)[:, None, None]) / torch.tensor(_SPREAD)[:, None, None]

    def encode(self, picture: np.ndarray) -> Encoding:
        """This is nearly all of the model's work."""
        with _own_threads():
            maps = self._model.get_image_embeddings(self.pixels(picture)[None].to(self.device, self.dtype))
            maps = [each.to(self.dtype).contiguous() for each in maps]
        return Encoding((len(picture), picture.shape[1]), maps, sum(each.nbytes for each in maps))

    def decode(self, encoding: Encoding, marks: Sequence[Mark], earlier: np.ndarray | None = None) -> Masks:
        """The masks for some marks, going on from the logits of an `earlier` answer, or from any mask."""
        prompter, (height, width) = self._model.prompt_encoder, encoding.size
        with _own_threads():
            places = torch.tensor([((x + 0.5) / width, (y + 0.5) / height) for y, x, _ in marks])
            hint = None if earlier is None else torch.tensor(earlier)[None]
            if hint is not None and hint.dtype == torch.bool:
                hint = _SURE * (2 * _resized(hint.float(), prompter.mask_input_size) - 1)
            sparse, dense = prompter(
                (places * prompter.input_image_size - 0.5)[None, None].to(self.device, torch.float32),
                torch.tensor([[[int(mark.kind) for mark in marks]]], device=self.device),
                None,
                None if hint is None else hint[None].to(self.device),
            )
            *fine, coarse = encoding.maps
            answer = self._model.mask_decoder(coarse, self._places, sparse, dense.to(self.dtype), False, fine)
            return Masks(*(each[0, 0].float().cpu().numpy() for each in answer[:2]))


def _read(folder: Path) -> Any:
    settings = json.loads((folder / "config.json").read_bytes())
    if settings["model_type"] not in ("sam2", "sam2_video"):
        raise ValueError(f"it is a model of the kind {settings['model_type']!r}")
    # Only the sizes are taken, since other settings can name code or files to load.
    parts = {name: settings[name] for name in Sam2Config.sub_configs}
    bars = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        model, found = Sam2Model.from_pretrained(
            folder,
            config=Sam2Config(**parts),
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation="sdpa",
            dtype=torch.float32,
            output_loading_info=True,
        )
    finally:
        logging.set_tqdm_hook(bars)
    if found["missing_keys"]:
        raise ValueError(f"{len(found['missing_keys'])} of its weights are missing")
    return model


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _resized(maps: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
    return interpolate(maps[None], size, mode="bilinear", antialias=True)[0]


def _channels_last(module: Any, args: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Lay the maps out as the decoder reads them, which saves a third of its time."""
    names = "image_embeddings", "image_positional_embeddings"
    return args, options | {n: options[n].contiguous(memory_format=torch.channels_last) for n in names}


@contextmanager
def _own_threads() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(thread_count())
    try:
        yield
    finally:
        torch.set_num_threads(before)
