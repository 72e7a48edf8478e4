"""One pass of an encoder over the cervix, read by every head that was trained on it."""

import numpy as np

from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import Box, crop_for
from cervix_models.runtime.contract import Numbers
from cervix_models.runtime.graph_cache import Part, ensure_graphs, graph_path
from cervix_models.runtime.sessions import Graph, beside, gpu_providers
from cervix_models.storage.model_folder import ModelFolder


class EncoderPass:
    def __init__(self, encoder: ModelFolder, heads: list[ModelFolder]) -> None:
        # A GPU would hand 8-bit products back to the processor.
        parts: list[Part] = ["backbone"] if gpu_providers() else ["stem", "trunk"]
        ensure_graphs([*((part, encoder) for part in parts), *(("head", head) for head in heads)])
        self.config = encoder.config
        self.backbone = [Graph(graph_path(part, encoder), parallel=part != "stem") for part in parts]
        self.heads = [Graph(graph_path("head", head), parallel=False) for head in heads]

    def __call__(self, photo: Photo, box: Box) -> Numbers:
        return self.read(self.crop(photo, box))

    def crop(self, photo: Photo, box: Box) -> np.ndarray:
        return crop_for(photo.image, box, self.config)

    def features(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """The fields of `Features`, as a batch of one."""
        tokens = given = {"pixels": pixels[None]}
        for graph in self.backbone:
            tokens = graph(**tokens)
        return given | tokens

    def read(self, pixels: np.ndarray) -> Numbers:
        features = self.features(pixels)
        *others, last = self.heads
        slowest = beside(lambda: last(**features))  # the segmenter, which takes as long as the rest together
        outputs = [*(head(**features) for head in others), slowest()]
        return {name: value[0] for output in outputs for name, value in output.items()}
