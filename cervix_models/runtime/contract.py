"""The contract between models and decisions: a stage takes a photograph and a box, and returns numbers.

| Stage         | Returns                                                                                      |
|---------------|----------------------------------------------------------------------------------------------|
| `detector`    | `box` (4), `confidence`, `blur_probability`. Its box is `None` unless the user gave one.     |
| `encoder`     | `cervix_probability`, `stain_probabilities` (3, as `STAINS`); optionally `*_probability`     |
|               | for each of `SIGNS`                                                                          |
| `device`      | `camera_distances` (one per camera of its config; 1 is the edge), `camera_features`          |
| `cervix_type` | `type_probabilities` (3); optionally `type_maps` (3 x H x W)                                 |
| `via`         | `via_score`; optionally `suspicious_score`, `via_map` (H x W) and each of `FINDINGS`         |
| `segmenter`   | `masks` (4 x H x W probabilities over the crop, as `MASKS`)                                  |
"""

from collections.abc import Callable, Mapping
from typing import Any

from cervix_models.photos.photo import Photo

Numbers = dict[str, Any]
Stage = Callable[[Photo, Any], Mapping[str, Any]]
Configs = Mapping[str, Mapping[str, Any]]  # each stage's config.json, by stage
