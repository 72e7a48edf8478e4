import numpy as np
import pandas as pd
import pytest
import torch

from cervix_models.data.rows import FOLDS, folds
from cervix_models.networks.heads import TypeHead
from cervix_models.networks.losses import class_loss
from cervix_models.training.committees import fit_committee, out_of_fold
from cervix_models.training.loop import Run
from cervix_models.training.views import View, copies, stacked

WIDTH = 16
ROWS = pd.DataFrame({"patient": [f"woman {index}" for index in range(60)], "code": np.arange(60) % 3})


def views(rows):
    """Each woman has a look of her own, which says nothing of her label."""
    looks = [np.random.default_rng(index).integers(-20, 20, (1, 3, WIDTH), np.int8) for index in rows.index]
    return [View(np.zeros((2, 2, 3), np.uint8), look.repeat(5, 0), np.zeros(WIDTH), None) for look in looks]


def trained(rows, checkpoint):
    torch.manual_seed(0)
    head = TypeHead(WIDTH, FOLDS)
    loss = lambda logits, code: class_loss(logits, code[:, 0].long())  # noqa: E731
    fit_committee(head.pool, views, copies(rows, plain=1), ["code"], loss, Run(250, checkpoint))
    return head


def test_a_woman_learnt_by_heart_is_still_new_to_her_own_member(tmp_path):
    head = trained(ROWS, tmp_path / "head.safetensors")
    unseen = out_of_fold(head, views, ROWS)["type_probabilities"].argmax(1)
    together = head(stacked(views(ROWS)))["type_probabilities"].argmax(1).numpy()
    assert (unseen == ROWS.code).mean() < 0.55 < 0.85 < (together == ROWS.code).mean()
    assert head.pool.say.tolist() == pytest.approx([1 / FOLDS] * FOLDS)
    assert len(set(folds(ROWS))) == FOLDS
