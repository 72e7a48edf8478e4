"""What a Space runs. It takes the options of `cervix app`, and its address from Gradio's usual variables.

Imported, it gives Gradio's `demo`, to launch, mount or add to.
"""

import os
import sys
from pathlib import Path

EXAMPLES = Path(__file__).with_name("examples")  # `cervix hub export` fills it

if __name__ == "__main__":
    from cervix_models.cli import main

    host, port = os.getenv("GRADIO_SERVER_NAME", "127.0.0.1"), os.getenv("GRADIO_SERVER_PORT", "7860")
    gallery = ["--examples", str(EXAMPLES)] if EXAMPLES.is_dir() else []
    sys.exit(main(["app", "--host", host, "--port", port, "--no-browser", *gallery, *sys.argv[1:]]))
else:
    from cervix_models.ui.demo import create_demo

    demo = create_demo(examples=EXAMPLES if EXAMPLES.is_dir() else None)
