"""The catalogue of public data, and the images and ground truth that the workspace holds."""
