"""What a Space runs. It takes the options of `cervix app`, and its address from Gradio's usual variables."""

import os
import sys

from cervix_models.cli import main

if __name__ == "__main__":
    host, port = os.getenv("GRADIO_SERVER_NAME", "127.0.0.1"), os.getenv("GRADIO_SERVER_PORT", "7860")
    sys.exit(main(["app", "--host", host, "--port", port, "--no-browser", *sys.argv[1:]]))
