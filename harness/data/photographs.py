"""Copies photographs into the workspace, and turns those whose masks follow their EXIF tag."""

from collections.abc import Mapping

from harness.core.errors import HarnessError, counted, listed
from harness.core.log import progress
from harness.core.parallel import ordered_map
from harness.data.index import CaseRecord, Index, StoredFile
from harness.data.official import public_id
from harness.files.images import TRANSPOSING, orientation_of, shape_of
from harness.files.sources import File


def store_images(index: Index, files: Mapping[str, File]) -> dict[str, StoredFile]:
    def store(case_id: str) -> tuple[str, StoredFile]:
        file = files[case_id]
        data = file.read()
        shape = shape_of(data, file)
        name, digest = index.store("images", case_id, file.suffix, data)
        return case_id, StoredFile(name=name, hash=digest, shape=shape)

    return dict(progress(ordered_map(store, files), len(files), "Copying images")) if files else {}


def orient_images(index: Index) -> None:
    """Marks the images to be turned, as `index.orientation` says, or asks for that."""

    def tag_of(case: CaseRecord) -> int:
        if not (case.image and case.mask):
            return 1
        tag = orientation_of(index.read(case.image), case.image.name)
        # A mask with the same tag is stored the same way up.
        return 1 if tag == 1 or tag == orientation_of(index.read(case.mask), "A mask") else tag

    # Public data sets' masks were drawn on the stored pixels.
    cases = {i: case for i, case in index.cases.items() if index.orientation or not public_id(i)}
    tags = zip(cases, ordered_map(tag_of, cases.values()), strict=True)
    turned = {case_id: tag for case_id, tag in tags if tag != 1}
    if turned and not index.orientation:
        raise HarnessError(
            f"Viewers turn {counted(len(turned), 'image')} by an EXIF tag ({listed(turned, 3)}), "
            "and the masks may have been drawn either way up. If they match the images as a viewer "
            "shows them, give --orientation displayed; if they match the pixels as Pillow reads "
            "them, --orientation stored."
        )
    for case_id, tag in turned.items() if index.orientation == "displayed" else ():
        image = index.cases[case_id].image
        assert image
        image.orientation = tag
        image.shape = image.shape[::-1] if tag >= TRANSPOSING else image.shape
