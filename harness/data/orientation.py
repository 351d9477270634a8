"""Photographs that viewers turn by their EXIF tag, so that a mask may be either way up."""

from harness.data.index import CaseRecord, Index
from harness.data.official import public_id
from harness.errors import HarnessError, counted, listed
from harness.files.images import TRANSPOSING, orientation_of
from harness.parallel import ordered_map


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
