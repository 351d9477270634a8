import pytest
from PIL import Image

from harness.analysis.leakage import own_leak
from harness.benchmarks.benchmark import open_benchmark
from harness.data.likeness import find_copies, look_of
from scripts.measure_copies import CHANGES, cases_of, misses, saved
from tests.support import disc, photograph


@pytest.mark.parametrize("pose", Image.Transpose)
def test_a_copy_is_found_in_any_pose_and_among_many(pose):
    images = [photograph(disc(number), number) for number in range(30)]
    looks = ["", *(look_of(saved(image)) for image in images[1:])]
    sought = [look_of(saved(images[number].transpose(pose))) for number in (0, 7)]
    assert find_copies(["", *sought], looks) == {2: 7}


def test_blank_and_damaged_images_are_like_no_other():
    blank = saved(Image.new("RGB", (50, 40), "grey"))
    assert [look_of(data) for data in (blank, b"\xff\xd8 cut short")] == ["", ""]
    assert find_copies([""], []) == find_copies([], [""]) == {}


def test_the_synthetic_images_are_all_distinct():
    assert own_leak(open_benchmark("demo")).count == 0


@pytest.mark.parametrize("name", ["isic2017-small", "kvasir"])
def test_real_copies_are_found(name, real):
    cases = cases_of(name)[::25]
    assert [misses(cases, change) for change in list(CHANGES.values())[:5]] == [0] * 5
