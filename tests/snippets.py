import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
INT8_ERROR = 0.04  # of a probability, between the app's 8-bit encoder and float32
# What a researcher who followed a card's `pip install` line would not have.
ABSENT = ["cervix_models", "ultralytics", "timm", "torchvision", "cv2", "pydicom", "pillow_heif", "sklearn", "scipy"]
WITHOUT_PACKAGE = f"import sys; sys.modules.update(dict.fromkeys({ABSENT}))\n"


def snippets(markdown):
    return re.findall(r"```python\n(.*?)```", markdown, re.DOTALL)


def run_python(program, folder, **variables):
    """Run in a new process with an empty Hub cache, offline unless told otherwise. Returns its last line, as JSON."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    environment = inherited | {"HF_HOME": str(folder / "hf"), "HF_HUB_OFFLINE": "1"} | variables
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
