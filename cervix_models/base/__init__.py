"""What every layer shares: errors, atomic files, extras, the version and the table of stages."""
