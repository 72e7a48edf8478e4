"""The overview table of docs/papers.md, from a folder that holds a finished `cervix paper` run of each method."""

import argparse
import json
from pathlib import Path
from typing import Any

from cervix_models.papers.cards import markdown, verdict

# What was published, and the figure of ours that stands nearest to it.
HEADLINES = {
    "device-clustering": ("0.979", "Clustering accuracy, sources weighted equally"),
    "adversarial-typing": ("0.7375", "Type accuracy, mobileodt"),
    "yolo-blur": ("0.90; 0.81 to 0.83 held out", "Clear and blurry mAP50"),
    "ynet": ("0.62, on skin", "Lesion IoU"),
    "ivanet": ("0.85 (0.66 to 1.0)", "VIA AUC"),
}


def overview_row(runs: Path, method: str) -> dict[str, Any]:
    published, title = HEADLINES[method]
    comparison = json.loads((runs / method / "metrics.json").read_bytes())["comparison"]
    figure, times = comparison["test"][title], comparison["milliseconds"]
    return {
        "NAME": method,
        "Figure": title,
        "Published": published,
        "Ours": figure["method"],
        "Default": figure["default"],
        "Women": figure["method"]["women"],
        "Ours, ms": round(times["method"]),
        "Default, ms": round(times["default"]),
        "Ours on validation rows": verdict(comparison),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    runs = parser.parse_args().runs
    print(markdown([overview_row(runs, method) for method in HEADLINES]))
