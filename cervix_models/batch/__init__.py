"""Reports on many files: which files, where they are screened, and the output folder that survives a kill."""
