import pytest

from harness.analysis.loading import load_results

PREDICTIONS = {
    "kvasir-pranet": ["kvasir-pranet", "kvasir-pranet-retrained"],
    "isic2017-small": [
        f"isic2017-{name}"
        for name in ("dsnet", "dsnet-ce", "dsnet-iou", "unet", "fcn8s", "skinunet")
    ],
}
_scored = []


@pytest.fixture
def real_results(real, run):
    """Other teams' published predictions, scored once for all the tests."""
    if not _scored:
        for benchmark, names in PREDICTIONS.items():
            run("eval", *(real / f"{name}.zip" for name in names), "-b", benchmark)
        _scored.extend(map(load_results, PREDICTIONS))
    return _scored
