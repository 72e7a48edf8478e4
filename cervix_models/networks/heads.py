"""What each stage makes of the encoder's features. `forward` returns the numbers that `runtime.contract` lists.

Calibration is stored with the weights, so whatever runs a head gets calibrated probabilities.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervix_models.base.stages import FINDINGS, MASKS
from cervix_models.networks.backbone import Features, standardise

Outputs = dict[str, Tensor]


def as_grid(patches: Tensor) -> Tensor:
    """batch x patches x channels, as batch x channels x rows x columns."""
    side = round(int(patches.shape[1]) ** 0.5)
    return patches.transpose(1, 2).unflatten(2, (side, side))


def unit_scale(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, [int(tokens.shape[-1])])


class AttentionPool(nn.Module):
    """Logits that are a plain sum over patches, so each patch's share of an answer is exact, not estimated."""

    QUERIES = 4

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.Linear(width, 96), nn.GELU(), nn.Linear(96, self.QUERIES))
        self.value = nn.Linear(width, self.QUERIES * outputs)

    def attention(self, patches: Tensor) -> Tensor:
        return self.attend(patches).float().softmax(1) / self.QUERIES

    def forward(self, features: Features) -> Tensor:
        """Each patch's share of each logit: batch x patches x outputs."""
        patches = unit_scale(features.late[:, 1:])
        values = self.value(patches).unflatten(2, (self.QUERIES, -1))
        return (self.attention(patches)[..., None] * values).sum(2)

    def pooled(self, features: Features) -> Tensor:
        """batch x queries x width: what `value` is a linear function of."""
        patches = unit_scale(features.late[:, 1:])
        return self.attention(patches).transpose(1, 2) @ patches


class Calibration(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.slope = nn.Buffer(torch.ones(outputs))
        self.offset = nn.Buffer(torch.zeros(outputs))

    def forward(self, logits: Tensor) -> Tensor:
        return logits * self.slope + self.offset


class TypeHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.pool, self.calibration = AttentionPool(width, 3), Calibration(3)

    def forward(self, features: Features) -> Outputs:
        shares = self.pool(features)
        maps = as_grid(shares - shares.mean(2, keepdim=True))
        return {"type_probabilities": self.calibration(shares.sum(1)).softmax(1), "type_maps": maps}


class ViaHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.pool, self.calibration = AttentionPool(width, 2), Calibration(2)  # abnormal, and suspicious of cancer
        self.findings = AttentionPool(width, sum(map(len, FINDINGS.values())))

    def finding_logits(self, features: Features) -> Outputs:
        logits = self.findings(features).sum(1).split([len(values) for values in FINDINGS.values()], 1)
        return dict(zip(FINDINGS, logits, strict=True))

    def forward(self, features: Features) -> Outputs:
        shares = self.pool(features)
        abnormal, suspicious = self.calibration(shares.sum(1)).sigmoid().unbind(1)
        findings = {name: logits.softmax(1) for name, logits in self.finding_logits(features).items()}
        return {"via_score": abnormal, "suspicious_score": suspicious, "via_map": as_grid(shares)[:, 0], **findings}


class MaskHead(nn.Module):
    """Tokens from three depths say what is where; the pixels sharpen the edges to a quarter of the crop's size."""

    def __init__(self, width: int) -> None:
        super().__init__()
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
        return {"masks": torch.cat([masks[:, :1], masks[:, 1:] * on_cervix], 1)}
