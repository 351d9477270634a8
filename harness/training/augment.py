"""Random changes, made alike to an image and its mask."""

import math

import cv2
import numpy as np

from harness.training.recipe import Recipe


def augment(
    image: np.ndarray, mask: np.ndarray | None, recipe: Recipe, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """Takes and gives H × W × 3 values from 0 to 255, and H × W bytes."""
    matrix = _placement(image.shape[0], image.shape[1], recipe, random)
    if recipe.colour_gain:
        # One gain for brightness, and a third as much for each channel's cast.
        brightness, *cast = random.uniform(-recipe.colour_gain, recipe.colour_gain, 4)
        image = cv2.transform(image, np.diag(1 + brightness + np.array(cast) / 3)).clip(0, 255)
    if recipe.hsv and random.random() < 0.5:
        image = cv2.cvtColor(image.astype(np.uint8), cv2.COLOR_RGB2HSV_FULL).astype(image.dtype)
    if mask is not None:
        mask = _warp(mask, matrix, cv2.INTER_NEAREST)
    return _warp(image, matrix, cv2.INTER_LINEAR), mask


def _warp(pixels: np.ndarray, matrix: np.ndarray, interpolation: int) -> np.ndarray:
    size = pixels.shape[1], pixels.shape[0]
    return cv2.warpAffine(pixels, matrix, size, flags=interpolation | cv2.WARP_INVERSE_MAP)


def _placement(height: int, width: int, recipe: Recipe, random: np.random.Generator) -> np.ndarray:
    """The 2 × 3 matrix that takes each pixel of the result to its place in the original."""
    sides = np.array([width, height])
    linear = np.eye(2)
    offset = random.uniform(-recipe.shift, recipe.shift, 2) * sides
    if recipe.flips:
        linear *= random.choice([-1, 1], 2)
    if recipe.quarter_turns:
        # An oblong keeps its shape only under half turns.
        turns = random.integers(4) if height == width else 2 * random.integers(2)
        linear = linear @ np.linalg.matrix_power([[0, -1], [1, 0]], turns)
    if recipe.rotation_degrees:
        angle = math.radians(random.uniform(-recipe.rotation_degrees, recipe.rotation_degrees))
        linear = linear @ [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
    if recipe.crop:
        scale = random.uniform(min(recipe.crop), max(recipe.crop))
        linear *= scale
        offset += random.uniform(-0.5, 0.5, 2) * (1 - scale) * sides
    if recipe.patch_scales:
        linear *= random.choice(recipe.patch_scales)
    centre = (sides - 1) / 2
    return np.column_stack([linear, centre + offset - linear @ centre])
