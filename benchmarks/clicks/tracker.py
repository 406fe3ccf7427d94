"""The usual way to carry a click through views: SAM 2.1's tracker, with the views as a video."""

import numpy as np

from lfseg.labelling.clicks import model
from lfseg.labelling.clicks.choice import enlarged
from lfseg.labelling.clicks.network import pixels


def tracked(field, views, clicks):
    """Load the tracker. Give a function for the masks, by click and view, of `clicks` in the first view."""
    import torch
    from transformers import Sam2VideoInferenceSession, Sam2VideoModel

    from lfseg.core.threads import thread_count

    tracker = Sam2VideoModel.from_pretrained(model.obtain(model.DEFAULT), use_safetensors=True)
    side = tracker.config.image_size

    def work():
        torch.set_num_threads(thread_count())
        video = torch.tensor(np.stack([pixels(field.picture(*view), side) for view in views]))
        session = Sam2VideoInferenceSession(video, *field.size, dtype=torch.float32)
        for number, (y, x, _) in enumerate(clicks):
            place = torch.tensor([[[[side * x / field.size[1], side * y / field.size[0]]]]])
            prompt = {"point_coords": place, "point_labels": torch.ones((1, 1, 1), dtype=torch.int32)}
            session.add_point_inputs(session.obj_id_to_idx(number), 0, prompt)
        session.obj_with_new_inputs = list(range(len(clicks)))
        with torch.inference_mode(), torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            frames = [tracker(session, frame).pred_masks[:, 0].float().numpy() for frame in range(len(views))]
        return np.swapaxes([[enlarged(logits, field.size) > 0 for logits in frame] for frame in frames], 0, 1)

    return work
