"""Predicted masks, from files or from a model's raw outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import reduce

import numpy as np
from scipy.special import expit

from harness.core.errors import HarnessError, counted, listed
from harness.core.hashing import hash_bytes, hash_json
from harness.core.log import note
from harness.core.parallel import ordered_map
from harness.data.case import Case
from harness.files.encoding import Encoding, letterbox_area
from harness.files.levels import Raster, Survey
from harness.files.masks import MaskReader, Rule, decide
from harness.files.matching import IdFinder
from harness.files.patterns import match_files
from harness.files.prediction_files import PredictionFiles
from harness.files.sources import File
from harness.metrics.prediction import Prediction
from harness.tasks.run_length_masks import masks_of_table
from harness.tasks.task import ModelSettings, PredictionSource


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
    _refuse_transposed(raster.shape, case, file)
    return raster


def _refuse_transposed(shape: tuple[int, ...], case: Case, name: object) -> None:
    if shape != case.shape and shape == case.shape[::-1]:
        raise HarnessError(
            f"{name} is transposed: {shape[0]} high and {shape[1]} wide, where {case.id} is "
            f"{shape[1]} high and {shape[0]} wide. Swap height and width."
        )


def mask_from_output(output: np.ndarray, case: Case, model: ModelSettings) -> Prediction:
    planes = output if output.ndim == 2 else output.squeeze()
    if planes.ndim == 3 and len(planes) != 2 and planes.shape[2] == 2:
        planes = np.moveaxis(planes, 2, 0)
    is_a_map = planes.ndim == 2 or (planes.ndim == 3 and len(planes) == 2)
    if not is_a_map or min(planes.shape[-2:]) == 1 < min(case.shape):
        raise HarnessError(
            f"{model.label} returned the wrong shape, {output.shape}. A segmenter gives height × "
            "width in one channel, or in two with the lesion second; a classifier declares "
            "`classes`."
        )
    plane = planes
    if planes.ndim == 3:
        plane = planes[1] - planes[0] if model.gives_logits else planes[1]
    if model.size is None:
        _refuse_transposed(plane.shape, case, f"{model.label}'s output")
    elif model.resize == "letterbox" and case.record.image:
        area = letterbox_area(model.size, case.record.image.shape)
        plane = plane[_within(area, model.size, plane.shape)]
    if plane.dtype == bool:
        return Prediction.from_mask(plane, case.shape)
    return Prediction.from_map(expit(plane) if model.gives_logits else plane, 1, 0.5, case.shape)


def _within(
    area: tuple[slice, slice], size: tuple[int, int], shape: tuple[int, ...]
) -> tuple[slice, ...]:
    """The part of an output that lies over an area of the input, which may be larger."""
    return tuple(
        slice(
            start := min(round(span.start * new / old), new - 1),
            max(round(span.stop * new / old), start + 1),
        )
        for span, old, new in zip(area, size, shape, strict=True)
    )
