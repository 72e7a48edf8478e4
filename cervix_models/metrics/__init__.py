"""Each metric once, with intervals, calibration and plots."""
