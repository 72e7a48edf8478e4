"""A published method, as `cervix paper` saved it. The bundled detector and gate find the cervix and refuse the rest."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from cervix_models.base.errors import CervixError
from cervix_models.base.stages import METHODS
from cervix_models.models.base import photos_of, require_every_weight, runtime_buffers, unless, via_refusal
from cervix_models.runtime.published_method import StandIn, part
from cervix_models.runtime.sessions import Graph
from cervix_models.screening.decisions import admit
from cervix_models.screening.screener import Screener


class CervixPaperConfig(PreTrainedConfig):
    """The method's own settings lie at the top level."""

    model_type = "cervix_paper"

    method: str | None = None
    graph_bytes: int = 0  # the length of the ONNX file, for a method that is not a torch module
    runtime_shapes: dict[str, list[int]] | None = None


class CervixPaperModel(PreTrainedModel):
    config: Any
    config_class: Any = CervixPaperConfig
    main_input_name = "pixel_values"
    input_modalities = "image"
    _keep_in_fp32_modules_strict = ["network"]  # noqa: RUF012
    auto_classes = ("AutoModel",)

    def __init__(self, config: CervixPaperConfig) -> None:
        super().__init__(config)
        if config.method not in METHODS:
            raise CervixError(f"No published method is called {config.method}. There are {', '.join(METHODS)}.")
        if config.graph_bytes:
            self.graph = nn.Buffer(torch.zeros(config.graph_bytes, dtype=torch.uint8))
        else:
            with torch.device("cpu"):  # some networks run a pass as they are built
                self.network = part(config.method, "network").build(vars(config))
        self.runtime = runtime_buffers(config.runtime_shapes)
        self.post_init()

    # transformers reads these two from the first parameter, and an ONNX file has none.
    @property
    def device(self) -> torch.device:
        return next(iter(self.state_dict().values())).device

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32

    def _init_weights(self, module: nn.Module) -> None:
        """Every weight comes from the folder."""

    @classmethod
    def from_pretrained(cls, source: Any, *args: Any, output_loading_info: bool = False, **options: Any) -> Any:  # type: ignore[override]
        loaded: Any = super().from_pretrained(source, *args, output_loading_info=True, **options)
        require_every_weight(source, loaded[1], "cervix paper")
        return loaded if output_loading_info else loaded[0]

    @torch.no_grad()
    def forward(self, pixel_values: Tensor, original_sizes: Tensor | None = None) -> ModelOutput:
        """The stage's numbers, which are NaN where the app would withhold them, and the `reasons` why."""
        bundled, stage, settings = _bundled(), METHODS[self.config.method], vars(self.config)
        stand_in, given = StandIn(settings, self._run), []

        def recorded(photo: Any, box: Any) -> Mapping[str, Any]:
            given.append(numbers := stand_in(photo, box))
            return numbers

        stages = {name: bundled.stages[name] for name in ("detector", "encoder")} | {stage: recorded}
        screener = Screener(stages, {**bundled.configs, stage: settings}, {})
        measured = [screener.measure(photo) for photo in photos_of(pixel_values, original_sizes)]
        reasons = [[cause.code for cause in admit(each, screener.configs)[1]] for each in measured]
        if stage in ("via", "segmenter"):
            reasons = list(map(via_refusal, reasons, measured))
        withheld = [each if stage != "detector" or "not_cervix" in each else [] for each in reasons]
        stacked = {name: torch.tensor(np.array([each[name] for each in given], np.float32)) for name in given[0]}
        return ModelOutput(
            {name: unless(withheld, value, torch.nan) for name, value in stacked.items()} | {"reasons": reasons}
        )

    def _run(self, **arrays: np.ndarray) -> Mapping[str, np.ndarray]:
        if self.config.graph_bytes:
            return _open_graph(self.graph.cpu().numpy().tobytes())(**arrays)
        outputs = self.network(**{name: torch.tensor(array, device=self.device) for name, array in arrays.items()})
        return {name: value.cpu().numpy() for name, value in outputs.items()}


# Both are kept outside the model, which could not be copied if it held an ONNX Runtime session.
_bundled = cache(Screener.from_pretrained)
_open_graph = lru_cache(maxsize=2)(Graph)
