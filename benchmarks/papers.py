"""Fill the marked parts of docs/papers.md from a folder that holds a finished `cervix paper` run of each method."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from cervix_models.papers.method_card import comparison_table, markdown, verdict

PAGE = Path(__file__).parents[1] / "docs/papers.md"
MARKED = re.compile(r"(<!-- measured: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
PUBLISHED = {
    "device-clustering": "ACC 0.979",
    "adversarial-typing": "accuracy 0.7375",
    "yolo-blur": "mAP 0.90, and 0.81 to 0.83 held out",
    "ynet": "IoU 0.62 on skin",
    "ivanet": "AUC 0.85 (0.66 to 1.0)",
}


def overview_row(method: str, comparison: dict[str, Any]) -> dict[str, Any]:
    return {
        "NAME": method,
        "Published": PUBLISHED[method],
        "ms a photograph": f"{comparison['milliseconds']['method']:.0f}",
        "Against the default, on validation rows": verdict(comparison),
    }


def section(comparison: dict[str, Any]) -> str:
    """Without the default model's own figures, which stand in evaluation.md."""
    rows = comparison_table(comparison, "test")
    return markdown([{name: value for name, value in row.items() if name != "Default"} for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    runs = parser.parse_args().runs
    found = {method: json.loads((runs / method / "metrics.json").read_bytes())["comparison"] for method in PUBLISHED}
    parts = {method: section(comparison) for method, comparison in found.items()}
    parts["overview"] = markdown([overview_row(*each) for each in found.items()])
    page = MARKED.sub(lambda marked: f"{marked[1]}{parts[marked[2]]}\n\n{marked[3]}", PAGE.read_text("utf-8"))
    PAGE.write_text(page, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
