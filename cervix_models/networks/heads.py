"""What each stage makes of the encoder's features. `forward` returns the numbers that `runtime.contract` lists.

Calibration is stored with the weights, so whatever runs a head gets calibrated probabilities.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervix_models.base.stages import FINDINGS, MASKS
from cervix_models.networks.backbone import Features, standardise
from cervix_models.networks.pooling import Committee, attention_pool, unit_scale

Outputs = dict[str, Tensor]


def as_grid(patches: Tensor) -> Tensor:
    """batch x patches x channels, as batch x channels x rows x columns."""
    side = round(int(patches.shape[1]) ** 0.5)
    return patches.transpose(1, 2).unflatten(2, (side, side))


class Calibration(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.slope = nn.Buffer(torch.ones(outputs))
        self.offset = nn.Buffer(torch.zeros(outputs))

    def forward(self, logits: Tensor) -> Tensor:
        return logits * self.slope + self.offset


class TypeHead(nn.Module):
    def __init__(self, width: int, members: int) -> None:
        super().__init__()
        self.pool, self.calibration = attention_pool(width, 3, members), Calibration(3)

    def forward(self, features: Features) -> Outputs:
        shares = self.pool(features)
        maps = as_grid(shares - shares.mean(2, keepdim=True))
        return {"type_probabilities": self.calibration(shares.sum(1)).softmax(1), "type_maps": maps}


class ViaHead(nn.Module):
    def __init__(self, width: int, members: int) -> None:
        super().__init__()
        self.pool, self.calibration = attention_pool(width, 2, members), Calibration(2)  # abnormal, and like a cancer
        self.findings = attention_pool(width, sum(map(len, FINDINGS.values())), members, hidden=24)

    @staticmethod
    def by_finding(logits: Tensor) -> Outputs:
        return dict(zip(FINDINGS, logits.split([len(values) for values in FINDINGS.values()], 1), strict=True))

    def forward(self, features: Features) -> Outputs:
        shares = self.pool(features)
        abnormal, suspicious = self.calibration(shares.sum(1)).sigmoid().unbind(1)
        logits = self.by_finding(self.findings(features).sum(1))
        findings = {name: each.softmax(1) for name, each in logits.items()}
        return {"via_score": abnormal, "suspicious_score": suspicious, "via_map": as_grid(shares)[:, 0], **findings}


class LesionPresence(nn.Module):
    def __init__(self, width: int, members: int) -> None:
        super().__init__()
        self.pool, self.calibration = Committee(width, 1, members, hidden=32), Calibration(1)

    def forward(self, features: Features) -> Outputs:
        return {"evidence": self.calibration(self.pool(features).sum(1))[:, 0]}


class MaskHead(nn.Module):
    """Tokens from three depths say what is where; the pixels sharpen the edges to a quarter of the crop's size."""

    def __init__(self, width: int, members: int) -> None:
        super().__init__()
        # Taught on few lesions, the masks mark the whitest spot of any cervix. This says whether there is one to mark.
        self.presence = LesionPresence(width, members) if members else None
        self.merge = nn.Linear(3 * width, 64)
        self.coarse = nn.Sequential(nn.GELU(), nn.Conv2d(64, 48, 3, padding=1), nn.GELU(), nn.Conv2d(48, 16, 1))
        self.edges = nn.Conv2d(3, 16, 4, 4)
        self.fine = nn.Sequential(
            nn.GELU(), nn.Conv2d(32, 24, 3, padding=1), nn.GELU(), nn.Conv2d(24, len(MASKS), 3, padding=1)
        )
        self.direct = nn.Linear(width, len(MASKS))

    def logits(self, features: Features) -> Tensor:
        depths = [unit_scale(tokens[:, 1:]) for tokens in (features.early, features.middle, features.late)]
        edges = self.edges(standardise(features.pixels))
        coarse = torch.cat([self.coarse(as_grid(self.merge(torch.cat(depths, 2)))), as_grid(self.direct(depths[2]))], 1)
        context, direct = functional.interpolate(coarse, edges.shape[2:], mode="bilinear").split([16, len(MASKS)], 1)
        return (direct + self.fine(torch.cat([context, edges], 1))).float()

    def forward(self, features: Features) -> Outputs:
        masks = self.logits(features).sigmoid()
        # The junction and a lesion lie on the cervix, whatever shines on the speculum.
        on_cervix = (2 * masks[:, :1]).clamp(max=1)
        cervix, scj, lesion, os = torch.cat([masks[:, :1], masks[:, 1:] * on_cervix], 1).unbind(1)
        if self.presence is not None:
            lesion = lesion * self.presence(features)["evidence"].sigmoid()[:, None, None]
        return {"masks": torch.stack([cervix, scj, lesion, os], 1)}
