"""Replace `predict` with your own. Load any model here at the top, so that it loads once."""

import numpy as np


def predict(image: np.ndarray) -> np.ndarray:
    """From native H × W × 3 RGB bytes to a map, of any size, of the probability of lesion."""
    brightness = image.mean(axis=2) / 255
    return 1 / (1 + np.exp(30 * (brightness - brightness.mean() + 0.08)))
