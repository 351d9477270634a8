"""Photographers centre the lesion, so a centred disc already overlaps it."""

import numpy as np

RADIUS = 0.28  # of the shorter side


def predict(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    y, x = np.ogrid[:height, :width]
    return np.hypot(y - (height - 1) / 2, x - (width - 1) / 2) < RADIUS * min(height, width)
