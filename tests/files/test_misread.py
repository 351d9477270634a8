"""Files that would be scored wrongly are refused, and the advice in the message reads them."""

import io
import tarfile

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure
from PIL import Image

from tests.support import remedy, row_of, save_png, value, write_masks, write_table

SHAPE = (48, 80)


def lesions(shift=0):
    """Off centre, so that turning them shows."""
    random, (y, x) = np.random.default_rng(0), np.ogrid[: SHAPE[0], : SHAPE[1]]
    shapes = random.uniform((13, 13, 7), (22, 30, 12), (20, 3))
    return {f"c{i:02}": np.hypot(y - a - shift, x - b) < r for i, (a, b, r) in enumerate(shapes)}


@pytest.fixture
def clean(run, tmp_path):
    """Adds the benchmark, and gives the Dice of its predictions as plain files."""
    run("data", "add", "c", "--masks", write_masks(tmp_path / "truth", lesions()))
    return value(run("eval", write_masks(tmp_path / "clean", lesions(1)), "--json"))


def changed(change):
    return lambda path, mask: save_png(path, change(mask))


def array(change):
    return lambda path, mask: np.save(path, change(mask).astype(np.float32))


def white_palette(path, mask):
    image = Image.fromarray(mask.astype(np.uint8), "P")
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(f"{path}.png")


def min_is_white(path, mask):
    tifffile.imwrite(
        f"{path}.tif", mask * np.uint8(255), photometric="miniswhite", software="other"
    )


def dark_soft(path, mask):
    Image.fromarray((235 - 220 * mask + np.arange(SHAPE[1]) % 12).astype(np.uint8)).save(
        f"{path}.png"
    )


def padded(top, bottom):
    return changed(lambda mask: np.pad(mask, ((top, bottom), (0, 0))).repeat(2, 0).repeat(2, 1))


def two_colours(path, mask):
    colour = (255, 0, 0) if int(path.name[1:]) % 2 else (0, 128, 0)
    Image.fromarray((mask[..., None] * colour).astype(np.uint8)).save(f"{path}.png")


SETTLED = {
    "inverted": (changed(np.invert), "look inverted", "--invert"),
    "white palette": (white_palette, "look inverted", "--invert"),
    "min-is-white": (min_is_white, "look inverted", "--invert"),
    "dark soft map": (dark_soft, "look inverted", "--invert"),
    "letterboxed": (padded(16, 16), "look letterboxed", "--letterbox"),
    "padded below": (padded(0, 32), "look letterboxed", "--letterbox"),
    "logits": (array(lambda m: 9 * m - 4), "look like logits", "--logits"),
    "two logits": (array(lambda m: np.stack([3 - m, 1 + 5 * m])), "do not add up", "--logits"),
    "two colours": (two_colours, "more than two colours", "--any-colour"),
    "prefixed": (lambda p, m: save_png(p.with_name(f"p{p.name}"), m), "all missing", "--names"),
    "beside the truth": (
        lambda p, m: (save_png(f"{p}_pred", m), save_png(f"{p}_gt", ~m)),
        "is ambiguous",
        "--names",
    ),
}


@pytest.mark.parametrize(("save", "cause", "option"), SETTLED.values(), ids=SETTLED)
def test_the_advised_option_gives_the_clean_score(save, cause, option, clean, run, tmp_path):
    words = "eval", write_masks(tmp_path / "p", lesions(1), save), "-b", "c", "--json"
    refusal = run(*words, status=2)
    assert cause in refusal.err
    assert [row["submission"] for row in run("board", "--json").json] == ["clean"]
    assert value(run(*words, *remedy(refusal, option))) == pytest.approx(clean, abs=1e-9)
    assert value(run("rescore", "p", "--json")) == pytest.approx(clean, abs=1e-9)


def figure(**options):
    def save(path, mask):
        page = Figure()
        axes = page.subplots()
        axes.imshow(mask, cmap=options.get("cmap", "gray"))
        axes.axis("off")
        page.savefig(f"{path}.png", bbox_inches=options.get("crop"))

    return save


def some(first, rest=save_png, count=3):
    return lambda path, mask: (first if int(path.name[1:]) < count else rest)(path, mask)


def jpeg(path, mask):
    Image.fromarray(mask).convert("L").save(f"{path}.jpg", quality=95)


def zero_one(path, mask):
    Image.fromarray(mask.astype(np.uint8)).save(f"{path}.png")


REFUSED = {
    "figure": (figure(), "look like figures"),
    "tight figure": (figure(crop="tight"), "look like figures"),
    "panels": (changed(lambda m: np.hstack([m, m, m])), "several panels"),
    "upside down": (changed(np.flipud), "look upside down"),
    "mirrored": (changed(np.fliplr), "look mirrored"),
    "some inverted": (some(changed(np.invert)), "light ground: c00, c01, c02."),
    "one inverted": (some(changed(np.invert), count=1), "some look inverted"),
    "0/1 beside JPEG": (some(zero_one, jpeg, count=1), "mixes two encodings"),
    "second sigmoid": (array(lambda m: 0.51 + 0.2 * m), "second sigmoid"),
}


@pytest.mark.parametrize(("save", "cause"), REFUSED.values(), ids=REFUSED)
def test_files_that_no_option_reads_are_refused(save, cause, clean, run, tmp_path):
    folder = write_masks(tmp_path / "p", lesions(1), save)
    assert cause in run("eval", folder, status=2).err
    assert cause in run("check", folder, status=2).err


def test_a_figure_whose_margins_do_not_show_is_refused(clean, run, tmp_path):
    folder = write_masks(tmp_path / "p", lesions(1), figure(cmap="binary"))
    assert "look like figures" in run("eval", folder, "--invert", status=2).err


def test_insisting_leaves_a_mark_everywhere(clean, run, tmp_path):
    folder = write_masks(tmp_path / "p", lesions(1), changed(np.invert))
    assert "scored as given, but they look inverted" in run("eval", folder, "--as-given").err
    assert "warned" in row_of(run, "p")["marks"]
    assert "The predictions of p drew a warning" in run("compare", "p", "clean").out
    run("report", "-o", tmp_path / "report")
    assert "p drew a warning" in (tmp_path / "report/methods.md").read_text()
    run("eval", folder, status=2)


NOISE = np.random.default_rng(0)
BAD_MODELS = {
    "empty": lambda mask: mask & False,
    "full": lambda mask: mask | True,
    "noise": lambda mask: NOISE.random((64, 64)) < 0.5,
    "small and square": lambda mask: Image.fromarray(mask & np.roll(mask, 8, 1)).resize((64, 64)),
    "one disc": lambda mask: np.hypot(*np.ogrid[-1:1:64j, -1:1:64j]) < 0.5,
    "beside the lesion": lambda mask: np.roll(mask, 14, 1),
}


@pytest.mark.parametrize("model", BAD_MODELS.values(), ids=BAD_MODELS)
def test_a_merely_bad_model_is_scored(model, clean, run, tmp_path):
    folder = write_masks(tmp_path / "p", lesions(), changed(lambda mask: np.asarray(model(mask))))
    assert value(run("eval", folder, "--json")) < 0.8


def test_two_channels_of_probabilities_are_read(clean, run, tmp_path):
    for axis in (0, 2):
        save = array(lambda m, axis=axis: np.stack([0.9 - 0.8 * m, 0.1 + 0.8 * m], axis))
        assert (
            value(run("eval", write_masks(tmp_path / f"p{axis}", lesions(1), save), "--json"))
            == clean
        )


def test_a_tar_is_read_and_writes_nothing(clean, run, tmp_path):
    with tarfile.open(tmp_path / "p.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "clean", "masks")
        archive.addfile(tarfile.TarInfo("../outside.txt"), io.BytesIO())
    [result] = run("eval", tmp_path / "p.tar.gz", "--json").json
    assert (result["submission"], result["metrics"]["dice"]["value"]) == ("p", clean)
    assert not (tmp_path.parent / "outside.txt").exists()
    (tmp_path / "cut.tgz").write_bytes((tmp_path / "p.tar.gz").read_bytes()[:900])
    assert "not a readable tar" in run("eval", tmp_path / "cut.tgz", status=2).err


@pytest.mark.parametrize("shape", [(20, *SHAPE), (20, 1, *SHAPE), (20, *SHAPE, 1)])
def test_one_array_with_a_list_of_ids(shape, clean, run, tmp_path):
    names, masks = zip(*reversed(lesions(1).items()), strict=True)
    np.save(tmp_path / "p.npy", np.reshape(masks, shape))
    assert "give --ids FILE" in run("eval", tmp_path / "p.npy", status=2).err
    ids = write_table(tmp_path / "ids.csv", "file", (f"images/{name}.jpg" for name in names))
    assert value(run("eval", tmp_path / "p.npy", "--ids", ids, "--json")) == clean
    write_table(ids, ",id,label", (f"{i},{name},0" for i, name in enumerate(sorted(names))))
    assert "other images" in run("eval", tmp_path / "p.npy", "--ids", ids, status=2).err
    write_table(ids, names[0], names[2:])
    assert "lists 19 IDs" in run("eval", tmp_path / "p.npy", "--ids", ids, status=2).err


def run_lengths(mask, order):
    edges = np.flatnonzero(np.diff(np.r_[0, mask.ravel(order), 0])) + 1
    edges[1::2] -= edges[::2]
    return " ".join(map(str, edges))


@pytest.mark.parametrize(
    ("order", "size"),
    [("F", None), ("C", None), ("C", (256, 256)), ("F", (300, 300)), ("C", (384, 288))],
)
def test_a_table_of_run_lengths(order, size, clean, run, tmp_path):
    masks = {
        name: np.asarray(Image.fromarray(mask).resize(size)) if size else mask
        for name, mask in lesions(1).items()
    }
    lines = (f"{name}.jpg,{run_lengths(mask, order)}" for name, mask in masks.items())
    table = write_table(tmp_path / "p.csv", "ImageId,EncodedPixels", lines)
    advised = remedy(run("eval", table, status=2), "--rle")
    assert value(run("eval", table, *advised, "--json")) == pytest.approx(clean, abs=0.002)
    wrong = "rows" if order == "F" else "columns"
    assert " ".join(advised) in run("eval", table, "--rle", wrong, status=2).err


TRUTH = {
    "two colours": SETTLED["two colours"],
    "inverted": (changed(np.invert), "looks inverted in 20 of 20", "--invert"),
}


@pytest.mark.parametrize(("save", "cause", "option"), TRUTH.values(), ids=TRUTH)
def test_the_advised_option_gives_the_clean_truth(save, cause, option, clean, run, tmp_path):
    words = "data", "add", "d", "--masks", write_masks(tmp_path / "other", lesions(), save)
    refusal = run(*words, status=2)
    assert cause in refusal.err
    run(*words, *remedy(refusal, option))
    assert value(run("eval", tmp_path / "clean", "-b", "d", "--json")) == clean


@pytest.mark.parametrize(
    ("save", "cause"),
    [(some(zero_one, jpeg, 1), "two encodings"), (some(changed(np.invert)), "in 3 of 20 masks")],
)
def test_truth_saved_in_two_ways_is_refused(save, cause, run, tmp_path):
    masks = write_masks(tmp_path / "truth", lesions(), save)
    assert cause in run("data", "add", "c", "--masks", masks, status=2).err


@pytest.fixture
def diagnoses(run, tmp_path):
    labels = np.random.default_rng(0).random((120, 2)) < 0.4
    lines = (f"c{i},{a:d},{b:d}" for i, (a, b) in enumerate(labels.tolist()))
    run("data", "add", "c", "--labels", write_table(tmp_path / "labels.csv", "id,a,b", lines))
    return 0.4 * labels + np.random.default_rng(1).uniform(0, 0.6, labels.shape)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: 1 - p, "look inverted"),
        (np.fliplr, "look swapped: b fits a, a fits b"),
        (np.flipud, None),
    ],
)
def test_probabilities_that_are_inverted_or_swapped(change, cause, diagnoses, run, tmp_path):
    lines = (f"c{i},{a},{b}" for i, (a, b) in enumerate(change(diagnoses)))
    table = write_table(tmp_path / "p.csv", "id,a,b", lines)
    assert (cause or "") in run("eval", table, status=2 if cause else 0).err


def test_truth_in_two_colours_may_be_jpeg(clean, run, tmp_path):
    def save(path, mask):
        colour = (255, 0, 0) if int(path.name[1:]) % 2 else (0, 128, 0)
        Image.fromarray((mask[..., None] * colour).astype(np.uint8)).save(f"{path}.jpg", quality=95)

    run("data", "add", "d", "--masks", write_masks(tmp_path / "d", lesions(), save), "--any-colour")
    assert value(run("eval", tmp_path / "clean", "-b", "d", "--json")) == pytest.approx(
        clean, abs=0.02
    )
