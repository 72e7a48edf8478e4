"""Before a picture is read: is it a cervix, under which stain, and is the photograph fit to read?"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervix_models.base.stages import SIGNS, STAINS
from cervix_models.networks.backbone import Features
from cervix_models.networks.heads import Calibration, Outputs
from cervix_models.networks.pooling import Committee, unit_scale

COLOURS = 9
CHANCES = ("cervix", *SIGNS)


def colours(pixels: Tensor) -> Tensor:
    """What the encoder is made blind to, and a stain needs."""
    values = pixels.flatten(1, 2).transpose(1, 2).float() / 255  # channels first reduces faster
    mean = values.mean(2)
    spread = (values - mean[..., None]).abs().mean(2)
    return torch.cat([mean, spread, mean / (mean.sum(1, keepdim=True) + 0.01)], 1)


class Gate(nn.Module):
    """A committee, and a linear probe for each member. The two err on different pictures, so their logits are added."""

    def __init__(self, width: int, members: int) -> None:
        super().__init__()
        self.pool, self.calibration = (
            Committee(width, len(CHANCES), members, context=COLOURS),
            Calibration(len(CHANCES)),
        )
        self.hiding = Committee(width, 1, members, hidden=32)  # for hidden views alone, painted ones too
        self.probes = nn.Linear(5 * width + COLOURS, members * (len(CHANCES) + len(STAINS)))
        self.frame = nn.Linear(6 * width, members)  # for the second look

    @staticmethod
    def context(pixels: Tensor) -> Tensor:
        """The colours, large enough to be heard among hundreds of channels."""
        return 20 * (colours(pixels) - 1 / 3)

    @staticmethod
    def summary(features: Features) -> Tensor:
        """Each depth's mean patch, weighted to the middle of the crop; then two class tokens."""
        across = torch.linspace(-1, 1, round(int(features.late.shape[1] - 1) ** 0.5), device=features.late.device)
        nearness = (-2.5 * (across.square() + across.square()[:, None])).flatten().softmax(0)
        depths = [unit_scale(tokens) for tokens in features[1:]]
        centres = [(nearness[None] @ tokens[:, 1:])[:, 0] for tokens in depths]
        return torch.cat([*centres, depths[1][:, 0], depths[2][:, 0]], 1)

    @staticmethod
    def overview(features: Features) -> Tensor:
        """Each depth's class token and mean patch. In a whole frame, the edges say as much as the middle."""
        depths = [unit_scale(tokens) for tokens in features[1:]]
        return torch.cat([part for tokens in depths for part in (tokens[:, 0], tokens[:, 1:].mean(1))], 1)

    def forward(self, features: Features) -> Outputs:
        context = self.context(features.pixels)
        probed = self.probes(torch.cat([self.summary(features), context], 1)).unflatten(1, (self.pool.members, -1))
        chances, stains = (probed * self.pool.say[:, None]).sum(1).split([len(CHANCES), len(STAINS)], 1)
        logits = self.calibration(chances + self.pool(features, context).sum(1))
        by_name = dict(zip(CHANCES, logits.unbind(1), strict=True))
        by_name["hidden"] = (by_name["hidden"] + 2 * self.hiding(features).sum((1, 2))) / 3
        by_name["frame"] = self.frame(self.overview(features)) @ self.pool.say
        named = {f"{name}_probability": each.sigmoid() for name, each in by_name.items()}
        return named | {"stain_probabilities": stains.softmax(1)}


class PrototypeGate(nn.Module):
    """The gate of format-1 folders: a linear classifier, plus the distance from the nearest kind of cervix."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.cervix, self.stain = nn.Linear(2 * width + 1, 1), nn.Linear(2 * width + COLOURS, len(STAINS))
        self.prototypes = nn.Buffer(torch.zeros(48, 2 * width))

    def forward(self, features: Features) -> Outputs:
        tokens = unit_scale(features.middle)
        content = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        distance = 1 - (functional.normalize(content) @ self.prototypes.T).amax(1, keepdim=True)
        return {
            "cervix_probability": self.cervix(torch.cat([content, distance.clamp(min=1e-4).log()], 1))[:, 0].sigmoid(),
            "stain_probabilities": self.stain(torch.cat([content, colours(features.pixels)], 1)).softmax(1),
        }
