"""Predicted masks, from files."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import reduce

from harness.core.errors import HarnessError, counted, listed
from harness.core.hashing import hash_bytes, hash_json
from harness.core.log import note
from harness.core.parallel import ordered_map
from harness.data.case import Case
from harness.files.encoding import Encoding
from harness.files.levels import Raster, Survey
from harness.files.masks import MaskReader, Rule, decide
from harness.files.matching import IdFinder
from harness.files.patterns import match_files
from harness.files.prediction_files import PredictionFiles
from harness.files.sources import File
from harness.metrics.prediction import Prediction
from harness.tasks.run_length_masks import masks_of_table
from harness.tasks.task import PredictionSource


def read_masks(files: PredictionFiles, cases: Sequence[Case]) -> PredictionSource:
    if files.pictures:
        ids, others = [case.id for case in cases], list(cases[0].index.cases)
        found, extra = match_files(
            files.pictures, ids, files.path, files.layout.names, "mask file", others
        )
        if extra:
            note(f"Ignored {counted(len(extra), 'extra file')}: {listed(extra, 3)}.")
    else:
        found = masks_of_table(files.table(), cases, files.layout)
    case_of, stated = dict(zip(found, cases, strict=True)), files.stated

    def read(file: File, rule: Rule) -> tuple[Survey, tuple[Case, Prediction] | None]:
        raster = _decode(file, case := case_of[file], stated)
        prediction = rule.apply(raster, case.shape)
        return raster.survey, (case, prediction) if prediction else None

    content = hash_json([hash_bytes(file.read()) for file in found])
    content = content if stated == Encoding() else hash_json(content, asdict(stated))
    reader = MaskReader(found, read, stated, files.path)
    return PredictionSource(reader.results, content, by_position=bool(files.layout.ids))


def faults_of_files(files: PredictionFiles, cases: Sequence[Case]) -> Iterator[str]:
    by_id = {case.id: case for case in cases}
    finder = IdFinder(by_id)
    pairs = [(file, by_id[i]) for name, file in files.named_pictures() for i in finder.find(name)]

    def inspect(pair: tuple[File, Case]) -> Survey | HarnessError:
        try:
            return _decode(*pair, files.stated).survey
        except HarnessError as error:
            return error

    surveys = list(ordered_map(inspect, pairs))
    yield from (str(found) for found in surveys if isinstance(found, HarnessError))
    survey = reduce(Survey.__or__, (s for s in surveys if isinstance(s, Survey)), Survey())
    rule = decide(survey, files.stated, files.path) if survey.colour.values else Rule()
    for file, case in pairs if rule.colour and rule.alpha else ():
        if not rule.apply(_decode(file, case, files.stated), case.shape):
            yield f"Colour and opacity (alpha) show different masks in {file}."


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
