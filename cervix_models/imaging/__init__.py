"""Measures of a picture that need no network."""
