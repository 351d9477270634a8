"""Input past these limits is refused. Each is well above what real data needs."""

MAX_PIXELS = 100_000_000  # the largest ISIC image has 30 million
MAX_FILES = 200_000
MAX_FILE_BYTES = 2**30
MAX_TOTAL_BYTES = 100 * 2**30
MAX_TEXT_BYTES = 64 * 2**20
MAX_MODEL_OUTPUT_BYTES = 64 * 2**20  # what a model prints, not what it predicts
