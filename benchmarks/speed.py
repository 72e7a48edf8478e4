"""One photograph, through Python and the command line, beside what it is compared with. Prints median milliseconds."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from benchmarks.stock import papers_chain, stock_chain
from cervix_models import Screener
from cervix_models.report.html import render


def median_ms(work: Callable[[Path], object], paths: list[Path], rounds: int) -> float:
    work(paths[0])
    times = []
    for path in paths * rounds:
        start = time.perf_counter()
        work(path)
        times.append(time.perf_counter() - start)
    return round(1000 * statistics.median(times), 1)


def command(*arguments: object) -> None:
    subprocess.run(
        [str(Path(sys.executable).with_name("cervix")), *map(str, arguments)], capture_output=True, check=True
    )


def measure(paths: list[Path], screener: Screener, rivals: dict[str, Callable[[Path], object]]) -> dict[str, float]:
    reports = {path: screener(path, acetic=True) for path in paths}
    with tempfile.TemporaryDirectory() as scratch:
        quick: dict[str, Callable[[Path], object]] = {
            "Pillow, full decode": lambda path: Image.open(path).load(),
            "Screener": lambda path: screener(path, acetic=True),
            "Screener.focus": screener.focus,
            "HTML with maps": lambda path: render(reports[path]),
            "PDF with maps": lambda path: reports[path].save(Path(scratch, "report.pdf")),
        }
        slow = {**rivals, "cervix report": lambda path: command("report", path)}
        timings = {name: median_ms(work, paths, 10) for name, work in quick.items()}
    return timings | {name: median_ms(work, paths, 2) for name, work in slow.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    sizes: dict[str, list[Path]] = {"640 px": sorted((data / "cervix/jhpiego").glob("*.jpg"))[:4]}
    for path in sorted((data / "originals").glob("*.jpg")):
        with Image.open(path) as image:
            sizes.setdefault(f"{image.width * image.height / 1e6:.0f} MP", []).append(path)
    screener, rivals = Screener.from_pretrained(), {"Stock way": stock_chain(), "Papers' networks": papers_chain()}
    results = {size: measure(paths, screener, rivals) for size, paths in sizes.items()}
    print(json.dumps({**results, "cervix --help": median_ms(lambda _: command("--help"), [data], 9)}, indent=1))


if __name__ == "__main__":
    main()
