"""Times whole processes, and reports each line beside its target."""

import csv
import io
import subprocess
import sys
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

HARNESS = [sys.executable, "-m", "harness"]
PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]

Scores = Mapping[str, Mapping[str, float]]
"""By image, then by metric."""


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gb: float
    output: str


@dataclass(frozen=True)
class Line:
    work: str
    against: str
    ours_s: float
    peer_s: float
    target: float
    """The least that the peer's time over ours may be."""
    remark: str = ""
    holds: bool = True
    """Whether any further condition, such as one on memory, is met."""

    def __str__(self) -> str:
        ratio = self.peer_s / self.ours_s
        result = f"{ratio:.1f}× as fast" if self.target >= 1 else f"{1 / ratio:.2f}× the time"
        target = f"≥ {self.target:g}" if self.target >= 1 else f"≤ {1 / self.target:.3g}"
        met = "met" if ratio >= self.target and self.holds else "MISSED"
        cells = [self.work, self.against, f"{self.ours_s:.3g}", f"{self.peer_s:.3g}", result]
        return f"| {' | '.join(cells)}{self.remark and f'; {self.remark}'} | {target}: {met} |"


def overall(work: str, lines: Sequence[Line], target: float) -> Line:
    ours, peer = (
        geometric_mean(getattr(each, side) for each in lines) for side in ("ours_s", "peer_s")
    )
    return Line(work, lines[0].against, ours, peer, target)


def timed(*command: object, repeats: int = 1) -> Timed:
    """The fastest of some runs. `{new}` in a word becomes a fresh name, so that none is skipped."""
    return min((_once(command) for _ in range(repeats)), key=lambda run: run.seconds)


def _once(command: tuple[object, ...]) -> Timed:
    words = [str(word).replace("{new}", uuid.uuid4().hex[:8]) for word in command]
    # Started from this large process, a command would inherit its peak of memory.
    launcher = [sys.executable, "-I", str(Path(__file__).with_name("stopwatch.py"))]
    done = subprocess.run([*launcher, *words], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr[-3000:]}")
    seconds, peak_kb = map(float, done.stderr.splitlines()[-1].split())
    return Timed(seconds, peak_kb / 2**20, done.stdout)


def exported(name: str, *options: str) -> Scores:
    rows = csv.DictReader(io.StringIO(timed(*HARNESS, "export", name, *options).output))
    return {row.pop("id"): {key: float(value) for key, value in row.items()} for row in rows}


def check_agreement(ours: Scores, theirs: Scores, relative: float, absolute: float = 1e-6) -> None:
    """A ratio means nothing unless both sides computed the same values."""
    for case_id, values in theirs.items():
        for key, value in values.items():
            if abs(ours[case_id][key] - value) > max(relative * abs(value), absolute):
                raise SystemExit(
                    f"{key} of {case_id}: ours {ours[case_id][key]}, the peer's {value}"
                )
