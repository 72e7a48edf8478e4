"""The seeded, resumable optimisation loop that every network here is trained with."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from cervix_models.base.files import atomic_write

CHECKPOINT_EVERY = 50
WARM_UP = 0.06
FUSED_ADAMW = functools.partial(torch.optim.AdamW, fused=True)

Tensors = dict[str, torch.Tensor]
Losses = Callable[[np.random.Generator], Tensors]
History = dict[str, list[float]]
Optimisers = Sequence[torch.optim.Optimizer]


@dataclass(frozen=True)
class Run:
    steps: int
    checkpoint: Path
    seed: int = 0
    save_every: int = CHECKPOINT_EVERY

    def of(self, part: str) -> "Run":
        """The same run for another network, with a checkpoint of its own."""
        return replace(self, checkpoint=self.checkpoint.with_stem(f"{self.checkpoint.stem}-{part}"))


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def one_cycle(done: float) -> float:
    return min(done / WARM_UP, 0.02 + 0.49 * (1 + math.cos(math.pi * done)))


def constant_rate(done: float) -> float:
    return 1.0


def optimise(
    model: torch.nn.Module,
    groups: list[dict[str, Any]],
    losses: Losses,
    run: Run,
    average_over: float = 0.1,
    *,
    optimiser: Callable[[list[dict[str, Any]]], torch.optim.Optimizer] = FUSED_ADAMW,
    schedule: Callable[[float], float] = one_cycle,
    clip: float = 5.0,
) -> History:
    """Minimise the sum of `losses` over the weights in `groups`: `alternate`, with one phase."""
    return alternate(model, [(optimiser(groups), losses)], run, average_over, schedule=schedule, clip=clip)


def alternate(
    model: torch.nn.Module,
    phases: Sequence[tuple[torch.optim.Optimizer, Losses]],
    run: Run,
    average_over: float = 0.1,
    *,
    schedule: Callable[[float], float] = one_cycle,
    clip: float = 5.0,
) -> History:
    """In each step, let every optimiser in turn lower the sum of its losses, by moving its own weights only.

    `model` is left with the running average of its weights, or with the last ones if `average_over` is 0. `schedule`
    maps the share of the run that is done to a share of the learning rate. Returns each loss at each step.
    Each step draws its randomness from (seed, step), so a resumed run ends where an unbroken one would.
    """
    optimisers = [optimiser for optimiser, _ in phases]
    peaks = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    frozen = {name for name, weight in model.named_parameters() if not weight.requires_grad}
    live = {name: value for name, value in model.state_dict().items() if name not in frozen}
    average = {name: value.clone() for name, value in live.items() if average_over and value.is_floating_point()}
    history: History = {}
    first = _resume(run.checkpoint, live, average, optimisers, history) if run.checkpoint.exists() else 0
    model.train()
    progress = tqdm(range(first, run.steps), run.checkpoint.stem, initial=first, total=run.steps, mininterval=2)
    for step in progress:
        rng = np.random.default_rng([run.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        for group, peak in peaks:
            group["lr"] = peak * schedule((step + 1) / run.steps)
        for optimiser, losses in phases:
            parts = losses(rng)
            weights = [weight for weight in _weights(optimiser) if weight.requires_grad]
            optimiser.zero_grad()
            torch.stack(list(parts.values())).sum().backward(inputs=weights)
            torch.nn.utils.clip_grad_norm_(weights, clip)
            optimiser.step()
            for name, part in parts.items():
                history.setdefault(name, []).append(part.item())
        for name, value in average.items():
            value.lerp_(live[name], min(1.0, 1 / (average_over * (step + 1))))
        progress.set_postfix({name: fmean(values[-20:]) for name, values in history.items()}, refresh=False)
        if (step + 1) % run.save_every == 0 or step + 1 == run.steps:
            _save(run.checkpoint, step + 1, live, average, optimisers, history)
    model.load_state_dict(average, strict=False)
    model.eval()
    return history


def _weights(optimiser: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [weight for group in optimiser.param_groups for weight in group["params"]]


def _states(optimisers: Optimisers) -> list[tuple[torch.Tensor, Tensors]]:
    """An optimiser that serves several phases counts once."""
    return [
        (weight, optimiser.state[weight]) for optimiser in dict.fromkeys(optimisers) for weight in _weights(optimiser)
    ]


def _save(path: Path, step: int, live: Tensors, average: Tensors, optimisers: Optimisers, history: History) -> None:
    tensors = {"step": torch.tensor(step)}
    tensors |= {f"live/{name}": value for name, value in live.items()}
    tensors |= {f"average/{name}": value for name, value in average.items()}
    tensors |= {f"history/{name}": torch.tensor(values) for name, values in history.items()}
    for index, (_, state) in enumerate(_states(optimisers)):
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        save_file({name: value.contiguous() for name, value in tensors.items()}, partial)


def _resume(path: Path, live: Tensors, average: Tensors, optimisers: Optimisers, history: History) -> int:
    tensors = load_file(path)
    for prefix, target in (("live", live), ("average", average)):
        for name, value in target.items():
            value.copy_(tensors[f"{prefix}/{name}"])
    states = _states(optimisers)
    for key, value in tensors.items():
        if key.startswith("history/"):
            history[key.removeprefix("history/")] = value.tolist()
        elif key.startswith("optimiser/"):
            _, index, name = key.split("/")
            weight, state = states[int(index)]
            # The fused optimiser needs its moments in the weight's memory layout.
            state[name] = value.to(weight.device) if name == "step" else torch.empty_like(weight).copy_(value)
    return int(tensors["step"])
