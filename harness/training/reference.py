"""The reference models: the shipped submissions that train, other than the demo's examples."""

from harness.core.resources import SUBMISSIONS
from harness.data.catalog import catalog
from harness.submission.loading import Submission, load_submission
from harness.submission.manifest import MANIFEST


def reference_models() -> dict[str, Submission]:
    datasets, benchmarks = catalog().datasets, catalog().benchmarks
    synthetic = [name for name, spec in benchmarks.items() if datasets[spec.dataset].synthetic]
    shipped = [load_submission(path) for path in sorted(SUBMISSIONS.glob(f"*/{MANIFEST}"))]
    return {
        each.manifest.name: each
        for each in shipped
        if each.manifest.train is not None
        and not all(b in synthetic for b in each.manifest.benchmarks)
    }
