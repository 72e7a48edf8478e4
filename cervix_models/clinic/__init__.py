"""Clinic mode: an examiner screens, a verifier checks, a supervisor follows up. The only mode that stores anything."""
