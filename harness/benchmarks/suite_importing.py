"""Imports the data sets of a built-in suite from one tree of folders, such as PraNet's."""

from collections.abc import Sequence
from pathlib import Path

from harness.benchmarks.changing import changing, record_sources
from harness.benchmarks.importing import by_dataset, import_found
from harness.core.errors import HarnessError, listed
from harness.core.log import note
from harness.data.catalog import catalog
from harness.data.index import Index, is_users_own, load_index
from harness.data.layouts import Found, recognise
from harness.files.encoding import Encoding
from harness.files.sources import File, list_files


def import_suite(
    suite: str, paths: Sequence[Path], stated: Encoding, as_given: bool
) -> dict[str, HarnessError | None]:
    """Each data set that was found, with why it was refused. One refusal stops no other."""
    spec, benchmarks = catalog().suites[suite], catalog().benchmarks
    files = [file for path in paths for file in list_files(path, trusted=True)]
    folders = by_dataset(files)
    trained = {benchmarks[name].dataset for name in spec.train}
    outcomes: dict[str, HarnessError | None] = {}
    for dataset in dict.fromkeys(benchmarks[name].dataset for name in [*spec.tests, *spec.train]):
        about, own = catalog().datasets[dataset], files
        if about.frames:  # the training archive mixes its data sets, and has no folder for each
            mixed = filter(_is_for_training, folders[None] if dataset in trained else ())
            own = [*folders.get(dataset, ()), *mixed]
        try:
            if (found := recognise(own, about)).batches:
                if is_users_own(dataset):
                    raise HarnessError(f"{dataset} was left out: your own data has that name.")
                if _is_here(found, load_index(dataset)):
                    note(f"{dataset} is here already, and is kept as it is.")
                    with changing(dataset, dataset) as index:  # models must not reach these either
                        record_sources(index, found.masks.values())
                else:
                    import_found(dataset, found, listed(paths), stated=stated, as_given=as_given)
                outcomes[dataset] = None
        except HarnessError as error:
            outcomes[dataset] = error
    if not outcomes:
        names = [[*benchmarks[name].folders, name][0] for name in spec.tests]
        raise HarnessError(
            f"{listed(paths)} holds no data of {suite}, whose folders are named {listed(names)}."
        )
    return outcomes


def _is_for_training(file: File) -> bool:
    return "train" in str(file.name.parent).lower()


def _is_here(found: Found, index: Index | None) -> bool:
    """Other files of the same pictures would only set aside the runs that were made on these."""
    if not index or found.labels:
        return False
    stored = [case.image if case else None for case in map(index.cases.get, found.images)]
    stored += [case.mask if case else None for case in map(index.cases.get, found.masks)]
    return all(file and index.is_intact(file) for file in stored)
