"""From patches to logits that are a plain sum over patches, so each patch's share of an answer is exact."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from cervix_models.networks.backbone import Features

QUERIES = 4


def unit_scale(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, [int(tokens.shape[-1])])


class AttentionPool(nn.Module):
    """Linear in the last block's patches, which suits an encoder that was tuned with it."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.queries = QUERIES
        self.attend = nn.Sequential(nn.Linear(width, 96), nn.GELU(), nn.Linear(96, QUERIES))
        self.value = nn.Linear(width, QUERIES * outputs)

    def attention(self, patches: Tensor) -> Tensor:
        return self.attend(patches).float().softmax(1) / QUERIES

    def forward(self, features: Features) -> Tensor:
        """Each patch's share of each logit: batch x patches x outputs."""
        patches = unit_scale(features.late[:, 1:])
        values = self.value(patches).unflatten(2, (QUERIES, -1))
        return (self.attention(patches)[..., None] * values).sum(2)

    def pooled(self, features: Features) -> Tensor:
        """batch x queries x width: what `value` is a linear function of."""
        patches = unit_scale(features.late[:, 1:])
        return self.attention(patches).transpose(1, 2) @ patches


class Committee(nn.Module):
    """Small attention pools for a frozen encoder, side by side. Each member is trained without one fold of the women.

    Their mean is the answer, and every woman in training still has a member that never saw her.
    """

    def __init__(self, width: int, outputs: int, members: int, hidden: int = 64, context: int = 0) -> None:
        super().__init__()
        self.members, self.queries, self.hidden = members, members * QUERIES, hidden
        self.embed = nn.Linear(2 * width, members * hidden)
        self.context = nn.Linear(context, members * hidden, bias=False) if context else None
        self.attend = nn.Linear(hidden, self.queries, bias=False)
        self.value = nn.Linear(hidden, self.queries * outputs)
        self.say = nn.Buffer(torch.full((members,), 1 / members))

    @staticmethod
    def patches(features: Features) -> Tensor:
        """The middle block has the texture of acetowhite, which the last has mostly dropped."""
        return torch.cat([unit_scale(features.middle[:, 1:]), unit_scale(features.late[:, 1:])], 2)

    def _attended(self, patches: Tensor, context: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Each member's view of each patch, and its queries' attention: batch x members x patches x either."""
        embedded = self.embed(patches).float()
        if self.context is not None:
            embedded = embedded + self.context(context)[:, None]
        seen = functional.gelu(embedded).unflatten(2, (self.members, self.hidden)).transpose(1, 2)
        return seen, (seen @ self._by_member(self.attend)).float().softmax(2) / QUERIES

    def _by_member(self, layer: nn.Linear) -> Tensor:
        return layer.weight.view(self.members, -1, self.hidden).transpose(1, 2)

    def member_shares(self, patches: Tensor, context: Tensor | None = None) -> Tensor:
        """batch x members x patches x outputs."""
        seen, attention = self._attended(patches, context)
        values = seen @ self._by_member(self.value) + self.value.bias.view(self.members, 1, -1)
        return (attention[..., None] * values.unflatten(3, (QUERIES, -1))).sum(3)

    def forward(self, features: Features, context: Tensor | None = None) -> Tensor:
        """As `AttentionPool`'s."""
        return (self.member_shares(self.patches(features), context) * self.say[:, None, None]).sum(1)

    def pooled(self, features: Features) -> Tensor:
        seen, attention = self._attended(self.patches(features))
        return (attention.transpose(2, 3) @ seen * self.say[:, None, None]).flatten(1, 2)


def attention_pool(width: int, outputs: int, members: int, hidden: int = 64) -> AttentionPool | Committee:
    return Committee(width, outputs, members, hidden) if members else AttentionPool(width, outputs)


@contextmanager
def only_member(head: nn.Module, member: int) -> Iterator[None]:
    """Let one member of each of the head's committees answer alone."""
    says = [each.say for each in head.modules() if isinstance(each, Committee)]
    for say in says:
        say.copy_(torch.eye(len(say))[member])
    try:
        yield
    finally:
        for say in says:
            say.fill_(1 / len(say))
