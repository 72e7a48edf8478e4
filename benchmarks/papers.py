"""Fill the marked parts of docs/papers.md from a folder that holds a finished `cervix paper` run of each method."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from cervix_models.papers.method_card import comparison_table, markdown, verdict

PAGE = Path(__file__).parents[1] / "docs/papers.md"
MARKED = re.compile(r"(<!-- measured: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
# What was published, and the figure of ours that stands nearest to it.
HEADLINES = {
    "device-clustering": ("ACC 0.979", "Clustering accuracy, sources weighted equally"),
    "adversarial-typing": ("accuracy 0.7375", "Type accuracy, mobileodt"),
    "yolo-blur": ("mAP 0.90, and 0.81 to 0.83 held out", "Clear and blurry mAP50"),
    "ynet": ("IoU 0.62 on skin", "Lesion IoU"),
    "ivanet": ("AUC 0.85 (0.66 to 1.0)", "VIA AUC"),
}


def overview_row(method: str, comparison: dict[str, Any]) -> dict[str, Any]:
    published, title = HEADLINES[method]
    figure, times = comparison["test"][title], comparison["milliseconds"]
    return {
        "NAME": method,
        "Published": published,
        "Measured here": title,
        "Ours": figure["method"],
        "Default": figure["default"],
        "ms: ours, default": f"{times['method']:.0f}, {times['default']:.0f}",
        "Ours on validation rows": verdict(comparison),
    }


def section(method: str, comparison: dict[str, Any]) -> str:
    times = comparison["milliseconds"]
    return (
        f"Published: {HEADLINES[method][0]}. A photograph takes {times['method']:.0f} ms, and "
        f"{times['default']:.0f} ms with the default. On the test rows:\n\n"
        + markdown(comparison_table(comparison, "test"))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    runs = parser.parse_args().runs
    found = {method: json.loads((runs / method / "metrics.json").read_bytes())["comparison"] for method in HEADLINES}
    parts = {method: section(method, comparison) for method, comparison in found.items()}
    parts["overview"] = markdown([overview_row(*each) for each in found.items()])
    page = MARKED.sub(lambda marked: f"{marked[1]}{parts[marked[2]]}\n\n{marked[3]}", PAGE.read_text("utf-8"))
    PAGE.write_text(page, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
