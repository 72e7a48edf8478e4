import pytest
import torch

from cervix_models.training import loop


def fit(checkpoint, interrupt_at=None):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Dropout(0.05), torch.nn.Linear(8, 1))
    steps = []

    def losses(rng):
        steps.append(None)
        if len(steps) == interrupt_at:
            raise KeyboardInterrupt
        inputs = torch.tensor(rng.normal(size=(16, 3))).float()
        return {"error": (model(inputs)[:, 0] - inputs.sum(1)).square().mean()}

    loop.optimise(model, [{"params": model.parameters(), "lr": 0.05}], losses, loop.Run(120, checkpoint))
    return model, len(steps)


def test_a_resumed_run_learns_and_ends_where_an_unbroken_one_does(tmp_path):
    unbroken, _ = fit(tmp_path / "unbroken.safetensors")
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "broken.safetensors", interrupt_at=70)
    resumed, steps = fit(tmp_path / "broken.safetensors")
    assert steps == 120 - loop.CHECKPOINT_EVERY
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())
    assert resumed(torch.ones(3)).item() == pytest.approx(3, abs=0.3)
