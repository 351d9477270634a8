"""The columns that polyp papers print, from maps and from a model."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness.benchmarks.suites import all_suites
from scripts.speed import inputs
from scripts.speed.models import seeded_model
from scripts.speed.timing import HARNESS, PEERS, Line, Scores, Timed, check_agreement, timed


def columns(test_sets: Path, maps: Path | None, scratch: Path) -> Iterator[Line]:
    """Released maps are zero on most of the background, and the synthetic ones are not."""
    timed(*HARNESS, "data", "import", "polyp", test_sets)
    truth = test_sets / "CVC-ColonDB/masks"
    folders = {"synthetic": inputs.predict(truth, scratch / "maps", native=True, soft=True)}
    folders |= {"released": maps / "CVC-ColonDB"} if maps else {}
    for kind, folder in folders.items():
        words = ["eval", folder, "-b", "cvc-colondb", "--name", "{new}", "--json"]
        ours, peer = timed(*HARNESS, *words, repeats=3), timed(*PEERS, "sod", truth, folder)
        check_agreement({"mean": _means(ours)["CVC-ColonDB"]}, json.loads(peer.output), 1e-9, 0)
        work = f"All polyp columns, ColonDB's 380 {kind} maps"
        yield Line(work, "pysodmetrics", ours.seconds, peer.seconds, 6)


def model(test_sets: Path, scratch: Path) -> Iterator[Line]:
    timed(*HARNESS, "data", "import", "polyp", test_sets)
    words, spec, batch = seeded_model("fac-net", "cvc-clinicdb", scratch, steps=40)
    ours = timed(*HARNESS, "eval", *words, "-b", "polyp")
    peer = timed(*PEERS, "save_then_sod", spec, test_sets, scratch / "results", batch)
    # The script rounds a map to bytes after resizing it, and the harness before. For a network
    # as barely trained as this, that moves the peak of the E-measure, which is left out.
    theirs = json.loads(peer.output)
    for means in theirs.values():
        del means["e_max"]
    check_agreement(_means(ours), theirs, 0, 2e-3)
    against = "a script that saves maps, then pysodmetrics"
    yield Line("fac-net on the polyp suite", against, ours.seconds, peer.seconds, 2.5)


def _means(evaluation: Timed) -> Scores:
    """By the name of each test set's folder."""
    members = all_suites()["polyp"].benchmarks
    return {
        members[each["benchmark"]].spec.folders[0]: {
            k: m["value"] for k, m in each["metrics"].items()
        }
        for each in json.loads(evaluation.output)
    }
