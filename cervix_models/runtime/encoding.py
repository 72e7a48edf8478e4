"""One pass of an encoder over the cervix, read by every head that was trained on it."""

from functools import partial
from pathlib import Path

import numpy as np

from cervix_models.base.stages import STAGES
from cervix_models.photos.photo import Photo
from cervix_models.preprocessing import WHOLE_FRAME, Box, crop_for
from cervix_models.runtime import quantising
from cervix_models.runtime.contract import Numbers
from cervix_models.runtime.cores import beside
from cervix_models.runtime.second_look import with_second_look
from cervix_models.runtime.sessions import Graph, gpu_providers
from cervix_models.runtime.stored_graphs import open_graph, require_numbers
from cervix_models.storage.base_weights import backbone_tensors
from cervix_models.storage.cache import cached
from cervix_models.storage.hashes import short_hash
from cervix_models.storage.model_folder import GRAPHS, RANGES, WEIGHTS, ModelError, ModelFolder


def backbone_graphs(encoder: ModelFolder) -> list[Graph]:
    """To be run in turn."""
    if gpu_providers():  # a GPU would hand 8-bit products back to the processor
        return [open_graph(encoder, "backbone", backbone_tensors(encoder))]
    if RANGES not in encoder.tensors:
        raise ModelError(encoder.path, f"{GRAPHS} is missing, or holds no ranges")

    def derive() -> dict[str, np.ndarray]:
        require_numbers(encoder, encoder.tensors)
        try:
            return quantising.quantise(backbone_tensors(encoder), encoder.tensors[RANGES], encoder.config)
        except (KeyError, IndexError, ValueError) as error:
            raise ModelError(encoder.path, f"{WEIGHTS} lacks weights, or holds those of another network") from error

    recipe = Path(quantising.__file__).read_bytes()
    weights = cached(f"int8-{short_hash(encoder.backbone_hash, encoder.config['tuned_blocks'], recipe)}", derive)
    return [open_graph(encoder, "stem", weights, parallel=False), open_graph(encoder, "trunk", weights)]


class EncoderPass:
    def __init__(self, encoder: ModelFolder, heads: list[ModelFolder]) -> None:
        self.config = encoder.config
        self.heads = [open_graph(head, STAGES[head.stage].part, parallel=False) for head in heads]
        self.gates = [
            (head.config, graph) for head, graph in zip(heads, self.heads, strict=True) if head.stage == "encoder"
        ]
        self.backbone = backbone_graphs(encoder)

    def __call__(self, photo: Photo, box: Box) -> Numbers:
        numbers = self.read(self.crop(photo, box))
        for config, gate in self.gates:
            numbers = with_second_look(numbers, config, partial(self._natural_frame, photo, gate))
        return numbers

    def _natural_frame(self, photo: Photo, gate: Graph) -> Numbers:
        features = self.features(self.crop(photo, WHOLE_FRAME), natural=True)
        return {name: value[0] for name, value in gate(**features).items()}

    def crop(self, photo: Photo, box: Box) -> np.ndarray:
        return crop_for(photo.image, box, self.config)

    def features(self, pixels: np.ndarray, natural: bool = False) -> dict[str, np.ndarray]:
        """The fields of `Features`, as a batch of one."""
        features = {"pixels": pixels[None], "natural": np.array([natural])}
        for graph in self.backbone:
            features |= graph(**features)
        return {name: value for name, value in features.items() if name not in ("stem", "natural")}

    def read(self, pixels: np.ndarray) -> Numbers:
        features = self.features(pixels)
        later = beside(lambda: [head(**features) for head in self.heads[2::2]])  # about half of the work
        outputs = [*(head(**features) for head in [*self.heads[:1], *self.heads[1::2]]), *later()]
        return {name: value[0] for output in outputs for name, value in output.items()}
