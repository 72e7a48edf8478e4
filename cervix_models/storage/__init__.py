"""Model folders on disk, read and written without torch."""
