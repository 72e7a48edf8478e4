"""The seeded, resumable optimisation loop that every network here is trained with."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from cervix_models.files import atomic_write

CHECKPOINT_EVERY = 50
WARM_UP = 0.06


@dataclass(frozen=True)
class Run:
    steps: int
    checkpoint: Path
    seed: int = 0


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def optimise(
    model: torch.nn.Module,
    groups: list[dict[str, Any]],
    losses: Callable[[np.random.Generator], dict[str, torch.Tensor]],
    run: Run,
    average_over: float = 0.1,
) -> None:
    """Minimise the sum of `losses` with AdamW over one cycle, and leave the running average of weights in `model`.

    Each step draws its randomness from (seed, step), so a resumed run ends where an unbroken one would.
    """
    optimiser = torch.optim.AdamW(groups, fused=True)
    peaks = [group["lr"] for group in optimiser.param_groups]
    frozen = {name for name, weight in model.named_parameters() if not weight.requires_grad}
    live = {name: value for name, value in model.state_dict().items() if name not in frozen}
    average = {name: value.clone() for name, value in live.items() if value.is_floating_point()}
    first = _resume(run.checkpoint, live, average, optimiser) if run.checkpoint.exists() else 0
    recent: dict[str, float] = {}
    model.train()
    progress = tqdm(range(first, run.steps), run.checkpoint.stem, initial=first, total=run.steps, mininterval=2)
    for step in progress:
        rng = np.random.default_rng([run.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        done = (step + 1) / run.steps
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * min(done / WARM_UP, 0.02 + 0.49 * (1 + math.cos(math.pi * done)))
        parts = losses(rng)
        optimiser.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        for name, value in average.items():
            value.lerp_(live[name], min(1.0, 1 / (average_over * (step + 1))))
        recent |= {name: 0.95 * recent.get(name, part.item()) + 0.05 * part.item() for name, part in parts.items()}
        progress.set_postfix(recent, refresh=False)
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == run.steps:
            _save(run.checkpoint, step + 1, live, average, optimiser)
    model.load_state_dict(average, strict=False)
    model.eval()


Tensors = dict[str, torch.Tensor]


def _save(path: Path, step: int, live: Tensors, average: Tensors, optimiser: torch.optim.Optimizer) -> None:
    tensors = {"step": torch.tensor(step)}
    tensors |= {f"live/{name}": value for name, value in live.items()}
    tensors |= {f"average/{name}": value for name, value in average.items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        save_file({name: value.contiguous() for name, value in tensors.items()}, partial)


def _resume(path: Path, live: Tensors, average: Tensors, optimiser: torch.optim.Optimizer) -> int:
    tensors = load_file(path)
    for prefix, target in (("live", live), ("average", average)):
        for name, value in target.items():
            value.copy_(tensors[f"{prefix}/{name}"])
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    for key, value in tensors.items():
        if key.startswith("optimiser/"):
            _, index, name = key.split("/")
            weight = weights[int(index)]
            # The fused optimiser needs its moments in the weight's memory layout.
            moment = value.to(weight.device) if name == "step" else torch.empty_like(weight).copy_(value)
            optimiser.state[weight][name] = moment
    return int(tensors["step"])
