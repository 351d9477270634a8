import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import HarnessError
from harness.files.matching import IdFinder, match


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("case1.png", ["case1"]),
        ("case10.png", ["case10"]),
        ("case100.png", []),
        ("xcase1.png", []),
        ("Pred CASE1-final.v2.PNG", ["case1"]),
        ("case10/case1.png", ["case1"]),
        ("C:\\data\\ISIC_0000001.jpg", ["ISIC_0000001"]),
        ("isic_0000001_segmentation.png", ["ISIC_0000001"]),
        ("case1_2_mask.png", ["case1_2"]),
        ("case1_vs_case10.png", ["case1", "case10"]),
        ("e\u0301tude.png", ["\u00e9tude"]),
    ],
)
def test_ids_are_found_whole(name, expected):
    assert (
        IdFinder(["case1", "case10", "case1_2", "ISIC_0000001", "\u00e9tude"]).find(name)
        == expected
    )


def test_every_missing_and_ambiguous_id_is_listed():
    names = ["a.png", "a_mask.png", "b.png", "b_c.png", "other.png"]
    with pytest.raises(HarnessError) as error:
        match([(name, name) for name in names], ["a", "b", "c", "d"], "masks")
    for part in ("a.png, a_mask.png", "b_c.png is ambiguous", "2 IDs missing: c, d"):
        assert part in str(error.value)


def test_a_file_of_another_split_does_not_stand_in_for_a_missing_one():
    with pytest.raises(HarnessError, match="missing: a"):
        match([("a_1.png", 1), ("b.png", 2)], ["a", "b"], "masks", others=["a_1"])


affixes = st.text("xyz", min_size=1, max_size=3)
separators = st.sampled_from("_-. ")


@given(
    st.sets(st.from_regex(r"[a-c]{1,2}_?[0-9]{1,3}", fullmatch=True), min_size=1),
    affixes,
    separators,
    affixes,
    st.randoms(),
)
def test_decorated_names_in_any_order_find_their_ids(ids, prefix, separator, suffix, random):
    named = [(separator.join([prefix, i.upper(), suffix]) + ".png", i) for i in ids]
    random.shuffle(named)
    assert match(named, sorted(ids), "masks").items == sorted(ids)


@given(
    st.lists(st.text(max_size=8)),
    st.lists(st.text(min_size=1, max_size=3), min_size=1, unique=True),
)
def test_any_names_give_one_file_each_or_our_error(names, ids):
    try:
        items = match([(name, i) for i, name in enumerate(names)], ids, "masks").items
    except HarnessError as error:
        assert "masks" in str(error)
    else:
        assert len(set(items)) == len(ids)
