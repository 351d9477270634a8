"""Predictions that come as files: a mask for each image, or a table of probabilities."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property, reduce
from pathlib import Path

import numpy as np

from harness.benchmarks.benchmark import Benchmark
from harness.core.errors import HarnessError, counted, listed
from harness.core.hashing import hash_bytes, hash_file, hash_json
from harness.core.log import note
from harness.core.parallel import ordered_map
from harness.core.records import Task
from harness.data.case import Case
from harness.evaluation.run_lengths import masks_of_table
from harness.evaluation.scoring import MaskScorer, ScoredImage, Scores, score_probabilities
from harness.files.bundles import runs_column, stack_length, unstacked
from harness.files.encoding import Encoding
from harness.files.images import SUFFIXES
from harness.files.levels import Raster, Survey
from harness.files.masks import Rule, decide, read_together
from harness.files.matching import IdFinder, match, words
from harness.files.patterns import match_files, named_by
from harness.files.sheets import find_class_columns, parse_number, read_sheet
from harness.files.sources import File, list_files, single_file
from harness.submission.manifest import Manifest

_TABLES = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"}
_MOST_ROWS_NAMED = 20


class PredictionFiles:
    """A folder, archive or table, before any benchmark is chosen."""

    def __init__(self, path: Path, manifest: Manifest, id_list: Path | None = None) -> None:
        self.path, self.manifest, self.stated = path, manifest, manifest.encoding
        files = list_files(path)
        self.pictures = [file for file in files if file.suffix in SUFFIXES]
        tables = [file for file in files if file.suffix in _TABLES]
        self.tables = [file for file in tables if file.suffix != ".txt"] or tables
        if not self.pictures and not self.tables:
            found = (
                f"it has {listed((file.name.name for file in files), 3)}"
                if files
                else "it is empty"
            )
            raise HarnessError(
                f"{path} holds neither masks ({listed(sorted(SUFFIXES), 20)}) nor a CSV of "
                f"probabilities, and no submission.toml: {found}."
            )
        if len(self.pictures) == 1 and self.pictures[0].suffix == ".npy":
            self._unstack(single_file(id_list) if id_list else None)
        elif id_list:
            raise HarnessError(f"--ids is for one .npy file of all masks, and {path} is not that.")

    def _unstack(self, id_list: File | None) -> None:
        [stack] = self.pictures
        if id_list:
            self.pictures, self.tables = unstacked(stack, id_list), []
        elif length := stack_length(stack):
            raise HarnessError(
                f"{stack} holds {length:,} masks without their names. List their IDs in a file, "
                "one a line and in the order of the array, and give --ids FILE."
            )

    @cached_property
    def artefact(self) -> str:
        """A hash of all the files, whichever of them a split needs."""
        return hash_json(
            sorted(hash_file(path) for path in {f.location for f in self.pictures or self.tables})
        )

    def table(self) -> File:
        if len(self.tables) != 1:
            found = listed(self.tables) or "only images"
            raise HarnessError(
                f"Diagnosis needs one CSV of probabilities, and {self.path} has {found}."
            )
        return self.tables[0]

    def ids_found(self, task: Task, ids: list[str]) -> int:
        finder = IdFinder(ids)
        names = []
        if task == "segmentation" and self.pictures:
            names = [name for name, _ in named_by(self.manifest.names, self.pictures)]
        elif len(self.tables) == 1 and len(self.pictures) < len(ids):
            rows = read_sheet(self.table(), lambda cell: bool(finder.find(cell))).rows
            holds_masks = runs_column([row.cells for row in rows]) is not None
            names = [row.id for row in rows] if holds_masks == (task == "segmentation") else []
        return len({case_id for name in names for case_id in finder.find(name)})

    def on(self, benchmark: Benchmark, split: str) -> "MaskFiles | ProbabilityTable":
        return (MaskFiles if benchmark.task == "segmentation" else ProbabilityTable)(
            self, benchmark, split
        )

    def problems(self, benchmark: Benchmark, split: str) -> Iterator[str]:
        """Every fault, where scoring would stop at the first."""
        cases = {case.id: case for case in benchmark.cases(split)}
        try:
            self.on(benchmark, split)
        except HarnessError as error:
            yield str(error)
        finder = IdFinder(cases if benchmark.task == "segmentation" else ())
        named = named_by(self.manifest.names, self.pictures)
        pairs = [(file, cases[i]) for name, file in named for i in finder.find(name)]

        def inspect(pair: tuple[File, Case]) -> Survey | HarnessError:
            try:
                return _decode(*pair, self.stated).survey
            except HarnessError as error:
                return error

        surveys = list(ordered_map(inspect, pairs))
        yield from (str(found) for found in surveys if isinstance(found, HarnessError))
        survey = reduce(Survey.__or__, (s for s in surveys if isinstance(s, Survey)), Survey())
        rule = decide(survey, self.stated, self.path) if survey.colour.values else Rule()
        for file, case in pairs if rule.colour and rule.alpha else ():
            if not rule.apply(_decode(file, case, self.stated), case.shape):
                yield f"Colour and opacity (alpha) show different masks in {file}."


class MaskFiles:
    def __init__(self, source: PredictionFiles, benchmark: Benchmark, split: str) -> None:
        self.source, self.cases = source, benchmark.cases(split)
        if source.pictures:
            ids, others = [case.id for case in self.cases], list(benchmark.index.cases)
            files, extra = match_files(
                source.pictures, ids, source.path, source.manifest.names, "mask file", others
            )
            if extra:
                note(f"Ignored {counted(len(extra), 'extra file')}: {listed(extra, 3)}.")
        else:
            files = masks_of_table(source.table(), benchmark, self.cases, source.manifest)
        self._case_of = dict(zip(files, self.cases, strict=True))

    @cached_property
    def content(self) -> str:
        files = hash_json([hash_bytes(file.read()) for file in self._case_of])
        stated = self.source.stated
        return files if stated == Encoding() else hash_json(files, asdict(stated))

    def score(self, scorer: MaskScorer) -> Scores:
        def read(file: File, rule: Rule) -> tuple[Survey, ScoredImage | None]:
            case = self._case_of[file]
            raster = _decode(file, case, self.source.stated)
            prediction = rule.apply(raster, case.shape)
            return raster.survey, scorer.score(case, prediction) if prediction else None

        scorer.by_position = bool(self.source.manifest.ids)
        read_together(
            list(self._case_of), read, self.source.stated, self.source.path, scorer.collect
        )
        return scorer.scores


def _decode(file: File, case: Case, stated: Encoding) -> Raster:
    raster = Raster(file.read(), file, stated)
    refuse_transposed(raster.shape, case, file)
    return raster


def refuse_transposed(shape: tuple[int, ...], case: Case, name: object) -> None:
    if shape != case.shape and shape == case.shape[::-1]:
        raise HarnessError(
            f"{name} is transposed: {shape[0]} high and {shape[1]} wide, where {case.id} is "
            f"{shape[1]} high and {shape[0]} wide. Swap height and width."
        )


class ProbabilityTable:
    def __init__(self, source: PredictionFiles, benchmark: Benchmark, split: str) -> None:
        self.cases, self.classes = benchmark.cases(split), benchmark.classes
        finder, file = IdFinder(benchmark.index.cases), source.table()
        table = read_sheet(file, lambda cell: bool(finder.find(cell)))
        named = [(row.id, row) for row in table.rows]
        matches = match(named, [case.id for case in self.cases], file, "row", benchmark.index.cases)
        column_of = find_class_columns(table, self.classes, predicted=True)
        columns, headings = column_of.values(), {n: table.columns[c] for n, c in column_of.items()}
        if read_as := [f"'{h}' as {n}" for n, h in headings.items() if h and words(h) != words(n)]:
            note(f"Reading {listed(read_as)}.")
        values = [[parse_number(row.cells.get(c, "")) for c in columns] for row in matches.items]
        faults = [
            table.fault(row, column, "expected a probability in [0, 1]")
            for row, numbers in zip(matches.items, values, strict=True)
            for column, number in zip(columns, numbers, strict=True)
            if number is None or not 0 <= number <= 1
        ]
        if faults:
            more = len(faults) - _MOST_ROWS_NAMED
            rest = [f"and {more:,} more. Logits need a sigmoid or softmax first."] * (more > 0)
            raise HarnessError("\n".join(faults[:_MOST_ROWS_NAMED] + rest))
        if matches.extra:
            note(
                f"Ignored {counted(len(matches.extra), 'extra row')} of {file}: "
                f"{listed(matches.extra, 3)}."
            )
        self.probabilities = np.array(values, float)
        self.content = hash_json(values)

    def score(self, scorer: MaskScorer) -> Scores:
        return score_probabilities(self.cases, self.classes, self.probabilities)
