"""The page in Chromium: time until a report is painted, bytes sent back, and the live guide's frame rate."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd
from PIL import Image, ImageOps
from playwright.sync_api import Page

from benchmarks.served import chromium, served

# The clock starts when the file is chosen, so it also counts the upload over loopback.
WATCH = """() => {
  performance.clearResourceTimings();
  window.measured = new Promise((resolve) => {
    let start;
    document.addEventListener("change", () => (start = performance.now()), { capture: true, once: true });
    new MutationObserver(async (_, observer) => {
      const report = document.querySelector("#single .cx-report");
      if (!start || !report) return;
      observer.disconnect();
      await Promise.all([...report.querySelectorAll("img")].map((image) => image.decode()));
      requestAnimationFrame(() => setTimeout(() => resolve([
        performance.now() - start,
        performance.getEntriesByType("resource").reduce((sum, entry) => sum + entry.transferSize, 0),
        report.dataset.status,
      ])));
    }).observe(document.querySelector("#single .cx-result"), { childList: true });
  });
}"""


def time_reports(page: Page, paths: list[Path], repeats: int) -> dict[str, float]:
    runs = []
    for path in paths * repeats:
        page.evaluate(WATCH)
        page.set_input_files("[name=photo]", path)
        runs.append(page.evaluate("window.measured"))
    milliseconds, sizes, statuses = zip(*runs, strict=True)
    return {
        "uploads": len(runs),
        "full_reports": statuses.count("ok"),
        "median_ms": round(median(milliseconds)),
        "slowest_ms": round(max(milliseconds)),
        "median_kb": round(median(sizes) / 1000),
        "largest_kb": round(max(sizes) / 1000),
    }


def frame_rate(page: Page, seconds: float) -> float:
    page.get_by_role("tab", name="Live camera").click()
    page.click(".cx-start")
    page.wait_for_selector(".cx-use:enabled")
    page.evaluate("performance.setResourceTimingBufferSize(1e5), performance.clearResourceTimings()")
    start = page.evaluate("performance.now()")
    page.wait_for_timeout(1000 * seconds)
    frames, end = page.evaluate(
        "[performance.getEntriesByType('resource').filter((entry) => entry.name.endsWith('/focus') "
        "&& entry.responseStatus === 200).length, performance.now()]"
    )
    return round(1000 * frames / (end - start), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--repeats", type=int, default=5, help="uploads of each photograph")
    parser.add_argument("--seconds", type=float, default=10, help="of live guide")
    options = parser.parse_args()
    originals = sorted((options.data / "originals").glob("*.jpg"))
    rows = pd.read_csv(options.data / "cervix/metadata.csv").query("source == 'iarc_via' and stage == 'acetic'")
    small = [options.data / "cervix" / name for name in rows.file_name[:4]]
    frames = [ImageOps.fit(Image.open(originals[0]), (1280, 720))] * 10
    with (
        tempfile.TemporaryDirectory() as scratch,
        served(Path(scratch)) as app,
        chromium(Path(scratch), frames) as browser,
    ):
        page = browser.new_page()
        page.goto(app.url)
        page.wait_for_selector("[data-ready]")
        figures = {
            "originals": time_reports(page, originals, options.repeats),
            "640_px": time_reports(page, small, options.repeats),
            "live_frames_per_second": frame_rate(page, options.seconds),
        }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
