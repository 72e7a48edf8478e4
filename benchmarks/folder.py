"""`cervix report FOLDER --out DIR` on 640 px photographs: photographs a second, start-up included, and peak memory."""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(photographs: list[Path], count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "photographs")
        folder.mkdir()
        for index, path in zip(range(count), itertools.cycle(photographs)):
            shutil.copyfile(path, folder / f"{index}.jpg")
        start = time.perf_counter()
        command = [sys.executable, "-m", "cervix_models", "report", str(folder), "--acetic", "--out", f"{scratch}/out"]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit("cervix report failed.")
    return {"per_second": round(count / seconds, 1), "peak_megabytes": round(usage.ru_maxrss / 1000)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--counts", type=int, nargs="+", default=[1000, 10000])
    options = parser.parse_args()
    photographs = sorted((options.data / "cervix").glob("iarc_*/*.jpg"))
    print(json.dumps({count: measure(photographs, count) for count in options.counts}, indent=1))


if __name__ == "__main__":
    main()
