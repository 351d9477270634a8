"""The classical baseline: a lesion is darker than the skin around it."""

import cv2
import numpy as np

SIZE = 192


def predict(image: np.ndarray) -> np.ndarray:
    blue = cv2.resize(image[..., 2], (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    blue = cv2.medianBlur(blue, 7)  # removes hair
    from_centre = np.hypot(*np.ogrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j])
    lit = from_centre < 0.85  # leaves out the dark corners of the lens
    threshold, _ = cv2.threshold(blue[lit], 0, 255, cv2.THRESH_OTSU)
    _, regions = cv2.connectedComponents(((blue <= threshold) & lit).astype(np.uint8))
    votes = np.bincount(regions.ravel(), np.exp(-4 * from_centre).ravel())
    votes[0] = 0
    return (regions == votes.argmax()) & (regions > 0)
