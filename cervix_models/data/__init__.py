"""Labelled data sets: their sources, rows, splits, targets and augmentation."""
