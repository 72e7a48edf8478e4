"""From a file, or a folder of them, to upright sRGB photographs. Nothing else decodes a photograph."""
