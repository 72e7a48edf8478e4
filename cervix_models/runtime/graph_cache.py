"""ONNX graphs kept by the hash of their weights, so that only the first start needs torch."""

import hashlib
import json
import logging
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Literal

from filelock import FileLock
from platformdirs import user_cache_path

from cervix_models.base.errors import CervixError
from cervix_models.storage.model_folder import ModelFolder

Part = Literal["backbone", "stem", "trunk", "head"]  # stem and trunk are the backbone in 8 bits

_DEFINITIONS = ("backbone", "heads", "probes", "loading", "graphs", "quantising", "tracing")


def cache_folder() -> Path:
    return Path(os.environ.get("CERVIX_CACHE") or user_cache_path("cervix-models"))


@cache
def _definitions_hash() -> str:
    networks = Path(__file__).parents[1] / "networks"
    files = [*(networks / f"{name}.py" for name in _DEFINITIONS), networks / "ranges.safetensors"]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:8]


def graph_path(part: Part, folder: ModelFolder) -> Path:
    weights = folder.weights_hash if part == "head" else folder.backbone_hash
    return cache_folder() / f"{part}-{weights}-{int(folder.config['image_size'])}-{_definitions_hash()}.onnx"


def ensure_graphs(wanted: list[tuple[Part, ModelFolder]]) -> None:
    jobs = {graph_path(part, folder): [part, str(folder.path), folder.stage] for part, folder in wanted}
    _build("cervix_models.networks.graphs", jobs)


def ensure_method_graph(folder: ModelFolder) -> Path:
    """The graph of a published method, whose shape may depend on anything in its config or its package."""
    papers = Path(__file__).parents[1] / "papers"
    sources = sorted([*papers.glob("*.py"), *papers.glob(f"{folder.config['method'].replace('-', '_')}/*.py")])
    identity = json.dumps([folder.config, _definitions_hash()], sort_keys=True).encode() + b"".join(
        map(Path.read_bytes, sources)
    )
    path = cache_folder() / f"method-{folder.weights_hash}-{hashlib.sha256(identity).hexdigest()[:8]}.onnx"
    _build("cervix_models.papers.graphs", {path: [str(folder.path), folder.stage]})
    return path


def _build(builder: str, jobs: dict[Path, list[str]]) -> None:
    """Have the module `builder` write those of the graphs that are missing, in another process."""

    def missing() -> list[list[str]]:
        return [[*job, str(path)] for path, job in jobs.items() if not path.exists()]

    if not missing():
        return
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_folder() / "building.lock"):
        if waiting := missing():
            logging.getLogger("cervix_models").warning("Preparing these models for this machine. It happens once.")
            # -P keeps the working folder, which may be a stranger's, off the import path.
            home = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})"
            program = f"{home}; from {builder} import main; main()"
            built = subprocess.run(
                [sys.executable, "-P", "-c", program], input=json.dumps(waiting), text=True, capture_output=True
            )
            if built.returncode:
                raise CervixError(built.stderr.strip().rpartition("\n")[2] or "Preparing the models was interrupted.")
