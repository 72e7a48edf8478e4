class CervixError(Exception):
    """Something the user can put right. The message gives the cause and the fix, and is shown without a traceback."""
