"""One photograph, through Python and the command line, beside what it is compared with. Prints median milliseconds."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path

from PIL import Image

from cervix_models import Screener
from cervix_models.photos.reading import read_photo
from cervix_models.report.html import render

Work = Callable[[Path], object]

SETTLING = 0.25  # seconds, for the threads of the last contender to stop spinning


def median_ms(contenders: dict[str, Work], paths: list[Path], rounds: int) -> dict[str, float]:
    """They take turns, so that a busy spell slows them all. Each turn opens with an untimed call."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _, (name, work) in product(range(rounds), contenders.items()):
        time.sleep(SETTLING)
        work(paths[-1])
        for path in islice(cycle(paths), max(len(paths), 3)):
            start = time.perf_counter()
            work(path)
            times[name].append(time.perf_counter() - start)
    return {name: round(1000 * statistics.median(each), 1) for name, each in times.items()}


def decode(path: Path, spare_blocks: int = 0) -> None:
    """By default Pillow hands its memory back after each picture, and has to be given it again for the next."""
    Image.core.set_blocks_max(spare_blocks)
    Image.open(path).load()


def command(*arguments: object) -> None:
    subprocess.run(
        [str(Path(sys.executable).with_name("cervix")), *map(str, arguments)], capture_output=True, check=True
    )


def without_torch(paths: list[Path], screener: Screener) -> dict[str, float]:
    reports = {path: screener(path, acetic=True) for path in paths}
    against_pillow: dict[str, Work] = {
        "Pillow, reusing its memory": partial(decode, spare_blocks=8),
        "Pillow, full decode": decode,
        "Screener": partial(screener, acetic=True),
        "Of which decoding": read_photo,
    }
    timings = median_ms(against_pillow, paths, 20)
    with tempfile.TemporaryDirectory() as scratch:
        interfaces: dict[str, Work] = {
            "HTML with maps": lambda path: render(reports[path]),
            "PDF with maps": lambda path: reports[path].save(Path(scratch, "report.pdf")),
            "cervix report": partial(command, "report"),
        }
        return timings | median_ms(interfaces, paths, 2)


def against_torch(sizes: dict[str, list[Path]], screener: Screener) -> dict[str, dict[str, float]]:
    from benchmarks.stock import papers_chain, stock_chain  # last: torch changes how the process keeps its memory

    rivals: dict[str, Work] = {
        "Screener": partial(screener, acetic=True),
        "Stock way": stock_chain(),
        "Papers' networks": papers_chain(),
    }
    return {size: median_ms(rivals, paths, 10) for size, paths in sizes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    sizes: dict[str, list[Path]] = {"640 px": sorted((data / "cervix/jhpiego").glob("*.jpg"))[:4]}
    for path in sorted((data / "originals").glob("*.jpg")):
        with Image.open(path) as image:
            sizes.setdefault(f"{image.width * image.height / 1e6:.0f} MP", []).append(path)
    screener = Screener.from_pretrained()
    results = {
        **median_ms({"cervix --help": lambda _: command("--help")}, [data], 3),
        "Without torch": {size: without_torch(paths, screener) for size, paths in sizes.items()},
        "Against torch": against_torch(sizes, screener),
    }
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
