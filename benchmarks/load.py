"""Many clients at once, on loopback: each must get its own answer, and the app must stay small and keep nothing."""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from benchmarks.served import Served, served
from cervix_models import Screener
from cervix_models.ui.reading_queue import QUEUE_SIZE

MOST_MEGABYTES = 1500
MOST_GROWTH = 1.1  # from the third quarter of the run to the fourth
FULL = "queue is full"


def mixture(data: Path, folder: Path, count: int) -> list[Path]:
    """Cervices large and small, other pictures, and broken files."""
    rng = random.Random(0)
    originals = sorted((data / "originals").glob("*.jpg"))
    broken = {"empty.jpg": b"", "text.jpg": b"not a picture", "cut.jpg": originals[0].read_bytes()[:200_000]}
    for name, content in broken.items():
        (folder / name).write_bytes(content)
    cervices = rng.sample(sorted((data / "cervix").rglob("*.jpg")), count)
    others = rng.sample(sorted((data / "not_cervix").rglob("*.jpg")), count // 8 + 1)
    return [*originals, *cervices, *others, *(folder / name for name in broken)]


def fingerprint(report: dict[str, Any]) -> tuple[list[Any], list[float]]:
    via, cervix = report["via"] or {}, report["cervix"] or {}
    words = [Path(report["file"]).name, report["status"], report["acetic"], report["reasons"], via.get("result")]
    return words, [via.get("score", 0), *cervix.get("box", [0] * 4)]


def agree(report: dict[str, Any], expected: dict[str, Any]) -> bool:
    (words, numbers), (expected_words, expected_numbers) = fingerprint(report), fingerprint(expected)
    return words == expected_words and all(abs(a - b) < 0.005 for a, b in zip(numbers, expected_numbers, strict=True))


def post(http: httpx.Client, path: Path, visitor: int = 0) -> httpx.Response:
    proxied = {"X-Forwarded-For": f"192.0.2.{visitor}"}  # one client alone cannot fill the queue
    photo = {"photo": (path.name, path.read_bytes())}
    return http.post("/screen/report", files=photo, data={"acetic": "true"}, headers=proxied)


def steady(app: Served, expected: dict[Path, dict[str, Any]], clients: int, photographs: int) -> dict[str, Any]:
    """Even clients use gradio_client, and odd ones the page's route."""
    memory: list[float] = []

    def visit(number: int) -> list[str]:
        rng, api, outcomes = random.Random(number), Client(app.url, verbose=False, analytics_enabled=False), []
        with httpx.Client(base_url=app.url, timeout=120) as http:
            for path in rng.choices(list(expected), k=len(range(number, photographs, clients))):
                try:
                    if number % 2:
                        report = post(http, path).raise_for_status().json()["report"]
                    else:
                        report = api.submit(handle_file(path), True, api_name="/report").result(120)
                    outcomes.append("correct" if agree(report, expected[path]) else "wrong")
                except (AppError, httpx.HTTPError, TimeoutError) as error:
                    outcomes.append(type(error).__name__)
                memory.append(app.process.memory_info().rss / 1e6)
        api.close()
        return outcomes

    start = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        answers = Counter(outcome for outcomes in pool.map(visit, range(clients)) for outcome in outcomes)
    size = len(memory)
    return {
        "answers": answers,
        "per_second": round(photographs / (time.monotonic() - start), 1),
        "peak_mb_by_quarter": [round(max(memory[size * part // 4 : size * (part + 1) // 4])) for part in range(4)],
    }


def burst(app: Served, path: Path) -> Counter[str]:
    """Three queues' worth of visitors at once: the surplus must be told so, and nobody left hanging."""
    count = 3 * QUEUE_SIZE
    with httpx.Client(base_url=app.url, timeout=120) as http, ThreadPoolExecutor(count) as pool:
        replies = list(pool.map(lambda visitor: post(http, path, visitor), range(count)))
    return Counter("answered" if reply.is_success else FULL if FULL in reply.text else "other" for reply in replies)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--photographs", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        paths = mixture(options.data, Path(scratch), min(60, options.photographs // 4))
        screener = Screener.from_pretrained()
        expected = {path: screener(path, acetic=True).to_dict() for path in paths}
        with served(Path(scratch)) as app:
            figures = steady(app, expected, options.clients, options.photographs)
            smallest = min((path for path in paths if expected[path]["cervix"]), key=lambda path: path.stat().st_size)
            figures |= {"burst": burst(app, smallest), "leftovers": app.leftovers()}
    peaks = figures["peak_mb_by_quarter"]
    checks = {
        "every answer correct": figures["answers"]["correct"] == options.photographs,
        "memory under the limit": max(peaks) < MOST_MEGABYTES,
        "memory level": peaks[3] <= MOST_GROWTH * peaks[2],
        "a full queue says so": figures["burst"].keys() == {"answered", FULL},
        "temporary folder empty": not figures["leftovers"],
    }
    print(json.dumps(figures | {"checks": checks}, indent=2))
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
