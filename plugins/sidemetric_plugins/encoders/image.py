"""Pictures, by what they show."""

from dataclasses import dataclass
from typing import Any

import sidemetric as sm
from sidemetric_plugins.encoders._pretrained import loaded


@dataclass(frozen=True, kw_only=True)
class Image(sm.Embedder):
    """The path of a picture in each cell, by a pretrained vision model of transformers.

    A picture is stretched whole to the model's size, since a crop could cut its subject off.
    """

    name = "image"
    pixels = 448

    model: str = "facebook/dinov2-small"

    def load(self) -> tuple[Any, str]:
        return loaded(self, _read)

    def embed(self, network: Any, cells: list[Any], role: str | None) -> Any:
        import torch

        processor, model, is_pooled = network
        size = getattr(processor, "crop_size", None) or processor.size
        shape = [size.get(side) or size.get("shortest_edge") for side in ("width", "height")]
        whole = [picture.resize(shape, processor.resample) for picture in cells]
        pixels = processor(whole, do_resize=False, do_center_crop=False, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            # A model of pictures and text together, such as CLIP, has a method for its pictures alone.
            found = getattr(model, "get_image_features", model)(pixel_values=pixels.to(model.device, model.dtype))
            pooled = found.get("pooler_output") if is_pooled else None
            return (found.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)).float().cpu().numpy()


def _read(folder: str) -> tuple[Any, Any, bool]:
    """The processor, the model, and whether its pooling layer was trained. A classifier's may be missing, so random."""
    import torch
    from transformers import AutoImageProcessor, AutoModel

    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    processor = AutoImageProcessor.from_pretrained(folder, **safely)
    model, found = AutoModel.from_pretrained(folder, use_safetensors=True, output_loading_info=True, **safely)
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return processor, model.to(device).eval(), not any("pooler" in key for key in found["missing_keys"])
