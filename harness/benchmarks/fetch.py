"""Downloads a data set's files: with progress, resumed where it stopped, and checked."""

import hashlib
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import requests

from harness.benchmarks.benchmark import Benchmark
from harness.benchmarks.changing import benchmarks_on
from harness.benchmarks.importing import import_dataset
from harness.core.errors import HarnessError, unknown
from harness.core.log import note, progress
from harness.core.workspace import home, lock
from harness.data.catalog import Download, catalog
from harness.data.index import Index, load_index

_ATTEMPTS = 4
_PAUSE_S = 1.0
_SHA256_DIGITS = 64
_CHUNK_BYTES = 1 << 16


def fetch_dataset(
    dataset: str, splits: Sequence[str] = (), truth_only: bool = False
) -> list[Benchmark]:
    """Downloads and imports what is not here yet, ground truth first."""
    dataset = dataset.lower()
    if dataset in catalog().suites:
        raise HarnessError(
            f"The publishers of most of {dataset}'s data sets ask for a form, so the suite cannot "
            f"be fetched. `harness data list` says how to get each; then run: harness data import "
            f"{dataset} FOLDER"
        )
    spec = catalog().dataset(dataset)
    if not spec.downloads:
        raise HarnessError(
            f"{spec.title} has its own terms, so it cannot be fetched. Get it from "
            f"{spec.homepage or 'its publisher'}, unpack it, and run: harness data import "
            f"{dataset} FOLDER"
        )
    for split in splits if len(spec.splits) > 1 else ():
        if split not in spec.splits:
            raise unknown(f"split of {dataset}", split, spec.splits)
    wanted = [
        download
        for download in sorted(spec.downloads, key=lambda download: download.holds == ["images"])
        if (not splits or download.split in (*splits, "all"))
        and not (truth_only and download.holds == ["images"])
    ]
    note(f"{spec.title}. Terms: {spec.terms}.")
    with lock(f"fetch-{dataset}"):
        for download in wanted:
            if _is_here(download, load_index(dataset)):
                continue
            path = home() / "downloads" / dataset / download.file
            urls = download.urls or [mirror + download.file for mirror in spec.mirrors]
            by_hand = f"harness data import {dataset} {download.file}"
            fetch_file(urls, path, download.checksum, by_hand)
            try:
                import_dataset(dataset, [path])
            except HarnessError:
                if not download.checksum:  # it may be the download that is at fault
                    _discard(path)
                raise
            _discard(path)
    return benchmarks_on(dataset)


def _receipt(path: Path) -> Path:
    """Tells a file that was fetched from one that the user put in its place."""
    return path.with_name(f".{path.name}.fetched")


def _discard(path: Path) -> None:
    if _receipt(path).exists():
        _receipt(path).unlink()
        path.unlink()


def _is_here(download: Download, index: Index | None) -> bool:
    if index is None:
        return False
    cases = [index.cases[case_id] for case_id in index.ids(download.split)]
    if len(cases) < catalog().datasets[index.name].splits[download.split].size:
        return False
    if download.holds == ["lesions"]:
        return all(case.patient for case in cases)
    if download.holds == ["labels"]:
        return all(case.labels for case in cases)
    files = [
        case.image if part == "images" else case.mask for case in cases for part in download.holds
    ]
    return all(file and index.is_intact(file) for file in files)


def fetch_file(urls: Sequence[str], path: Path, checksum: str | None, by_hand: str) -> None:
    """From the first address that works. Otherwise the command `by_hand` finishes the job."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, reasons = path.with_name(f"{path.name}.partial"), []
    for url in urls:
        try:
            _download(url, partial, is_pinned=len(checksum or "") == _SHA256_DIGITS)
        except requests.RequestException as error:
            reasons.append(f"{url}: {error}")
            continue
        if checksum is None or _has_checksum(partial, checksum):
            partial.replace(path)
            _receipt(path).touch()
            return
        partial.unlink()
        reasons.append(f"{url}: the file has the wrong checksum, and was deleted")
    lines = "".join(f"\n  {reason}" for reason in reasons)
    raise HarnessError(
        f"{path.name} could not be downloaded.{lines}\nRepeat the command to resume, or download "
        f"it in a browser and run: {by_hand}"
    )


def _has_checksum(path: Path, checksum: str) -> bool:
    algorithm = "sha256" if len(checksum) == _SHA256_DIGITS else "md5"
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == checksum


def _download(url: str, partial: Path, is_pinned: bool) -> None:
    """A file whose SHA-256 is pinned owes nothing to the server's certificate.

    Some publishers' servers send an incomplete chain, which only browsers repair.
    """
    try:
        _persist(url, partial, verify=True)
    except requests.exceptions.SSLError:
        if not is_pinned:
            raise
        note(
            "The server's certificate could not be verified. The file's SHA-256 is checked instead."
        )
        with warnings.catch_warnings(action="ignore"):
            _persist(url, partial, verify=False)


def _persist(url: str, partial: Path, verify: bool) -> None:
    """Goes on for as long as attempts bring new bytes."""
    failures, most = 0, _size(partial)
    while True:
        try:
            return _continue(url, partial, verify)
        except (
            requests.ConnectionError,
            requests.Timeout,
            requests.exceptions.ChunkedEncodingError,
        ) as error:
            failures, most = (0, _size(partial)) if _size(partial) > most else (failures + 1, most)
            if failures == _ATTEMPTS or isinstance(error, requests.exceptions.SSLError):
                raise
            time.sleep(_PAUSE_S * failures)


def _continue(url: str, partial: Path, verify: bool) -> None:
    have = _size(partial)
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=60, verify=verify) as response:
        if have and response.status_code == requests.codes.range_not_satisfiable:
            return  # nothing is left to fetch
        response.raise_for_status()
        have = have if response.status_code == requests.codes.partial_content else 0
        chunks = -(-int(response.headers.get("Content-Length", 0)) // _CHUNK_BYTES)
        label = f"{partial.stem} ({chunks * _CHUNK_BYTES / 1e6:,.0f} MB to go)"
        arriving = response.iter_content(_CHUNK_BYTES)
        with partial.open("ab" if have else "wb") as file:
            file.writelines(progress(arriving, chunks, label, percent=True))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
