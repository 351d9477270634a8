"""A one-feature classifier: how blue the darker pixels near the centre are."""

import numpy as np


def predict(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    centre = image[height // 4 : -height // 4, width // 4 : -width // 4].reshape(-1, 3)
    brightness = centre.sum(axis=1)
    red, _, blue = centre[brightness <= np.quantile(brightness, 0.25)].mean(axis=0)
    return np.array([1 / (1 + np.exp(-15 * (blue / (red + 1) - 0.76)))])
