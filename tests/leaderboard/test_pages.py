"""What each page says in the less usual cases, without a browser."""

import base64
import html
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import harness
from harness.analysis import loading
from harness.benchmarks.own_data import add_dataset
from harness.core import resources
from harness.store import database, folders
from leaderboard.navigation import PAGES
from tests.support import rows, write_masks

TRAINING = {
    "recipe": "short",
    "epochs": 2,
    "images": 900,
    "input_size": [128, 96],
    "seconds": 75,
    "hardware": "CPU",
    "curve": [{"epoch": e, "loss": 1 / e, "validation": None} for e in (1, 2)],
}


class Page:
    def __init__(self, title, **choices):
        script = f"from leaderboard import navigation as n; n.draw(n.PAGES[{title!r}])"
        self.app = AppTest.from_string(script, default_timeout=120)
        self.app.query_params.update(choices)
        self.app.run()
        assert [failure.value for failure in self.app.exception] == []
        bodies = (element.proto.body for element in self.app.get("html"))
        self.markup = " ".join(body for body in bodies if not body.startswith("<script>"))
        self.text = " ".join(html.unescape(re.sub("<[^>]*>", " ", self.markup)).split())
        self.charts = [chart.proto.alt for chart in self.app.get("plotly_chart")]
        self.images = re.findall('src="data:image/jpeg;base64,([^"]*)" alt="([^"]*)"', self.markup)


def copies_of(name, benchmark, names, **changes):
    results = loading.load_results(benchmark, names=[name])
    run = results.entry(name).runs[0]
    return results.cohort, [replace(run, id=n, submission=n, **changes) for n in names]


@pytest.mark.parametrize("title", [t for t in PAGES if t not in ("Home", "Reported", "Benchmarks")])
def test_an_empty_workspace_shows_the_shipped_results(title):
    assert re.search("DSNet|CE-Net|DINOv2", Page(title, benchmark="ph2").text)


def test_benchmarks_and_papers_need_no_workspace():
    about = Page("Benchmarks", benchmark="isic2017")
    assert "2,000 train, 150 val, 600 test" in about.text
    assert "harness data fetch isic2017" in about.app.code[0].value
    assert about.app.code[1].value.startswith("@inproceedings{isic2017")
    reported = Page("Reported", benchmark="isic2017")
    assert "Nothing is measured on isic2017" in reported.text
    assert re.search("fac-net.*Split: .*Resolution: .*Averaging: .*FAC-Net", reported.text)


@pytest.mark.parametrize("title", ["Leaderboard", "Compare", "Significance", "Entry", "Images"])
@pytest.mark.parametrize(
    "choices",
    [
        {"benchmark": "sick", "metric": "ap"},
        {"benchmark": "discs", "metric": "hd95_px", "subgroup": "size=5–25 %"},
    ],
)
def test_pages_cope_with_classifiers_and_distances(filled, title, choices):
    page = Page(title, **choices)
    assert page.charts or page.images
    assert "notice" not in page.markup


def test_an_address_that_cannot_be_met_says_so(filled):
    page = Page("Entry", entry="<i>gone</i>")
    assert "asks for entry “<i>gone</i>”, which is not here" in page.text
    assert "<i>" not in page.markup


def test_a_leaked_entry_is_compared_on_unseen_images_only(filled):
    page = Page("Compare", a="peeked", b="good")
    assert harness.compare("peeked", "good", "discs").sentence in page.text
    assert "about the 30 unseen images only" in page.text
    assert min(case for _, case in page.images) >= "case10"
    assert "Not ranked on discs" in Page("Entry", entry="peeked").text


def test_a_lone_entry_has_nobody_to_be_compared_with(filled, run):
    run("remove", "blunt")
    assert "needs a second entry" in Page("Compare", benchmark="sick").text
    assert "sharp is the only ranked entry" in Page("Significance", benchmark="sick").text


def test_the_worst_images_are_those_that_export_lists(filled, run):
    exported = rows(run("export", "poor", "-b", "discs").out)
    for metric, sign in (("dice", 1), ("hd95", -1)):
        order = sorted(exported, key=lambda row: (sign * float(row[metric]), float(row["dice"])))
        page = Page("Images", entry="poor", metric=metric)
        assert [case for _, case in page.images] == [row["id"] for row in order[:12]]


def test_images_work_with_masks_alone(filled):
    page = Page("Images", benchmark="masks-only", pick="hardest", overlay="errors")
    assert "masks alone" in page.text
    assert len(page.images) == 12


def test_a_large_photograph_is_sent_as_a_small_preview(tmp_path):
    for part, channels in (("images", 3), ("masks", 1)):
        (tmp_path / part).mkdir()
        pixels = cv2.circle(np.zeros((2000, 3000, channels), np.uint8), (900, 900), 500, 255, -1)
        cv2.imwrite(str(tmp_path / part / "one.png"), pixels)
    add_dataset("large", images=tmp_path / "images", masks=tmp_path / "masks")
    harness.evaluate(tmp_path / "masks", "large")
    [(picture, _)] = Page("Images").images
    assert cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), 1).shape == (
        256,
        384,
        3,
    )


def test_a_shipped_entry_shows_its_budget_and_has_no_predictions(filled, tmp_path, monkeypatch):
    cohort, [run] = copies_of("fair", "discs", ["net"], provenance={"training": TRAINING})
    folders.write_run(tmp_path / "discs/net/seed-0", cohort, run)
    monkeypatch.setattr(resources, "SHIPPED_RUNS", tmp_path)
    budget = "2 epochs of 900 images at 128 × 96"

    assert f"shipped/net Reference model · {budget}" in Page("Leaderboard").text
    entry = Page("Entry", entry="shipped/net")
    assert f"{budget}, recipe short, 0:01:15 a seed on CPU" in entry.text
    assert "Training loss" in entry.charts
    assert "No curves for shipped/net" in entry.text
    images = Page("Images", entry="shipped/net", overlay="errors")
    assert "no predictions to show, for shipped/net" in images.text


def test_a_crowded_board_comes_a_page_at_a_time(filled):
    database.save(*copies_of("poor", "discs", [f"twin{n:02}" for n in range(20)]))
    listed = [row.submission for row in harness.board("discs")]
    pages = [Page("Leaderboard", **{"from": first}).markup for first in ("1", "16")]
    assert [re.findall(">([^<]*)</a>", page) for page in pages] == [listed[:15], listed[15:]]


def test_cost_and_mean_rank(filled):
    database.save(*copies_of("poor", "discs", ["net"], provenance={"parameters": 1000}))
    assert Page("Leaderboard", view="cost").charts == ["Score against parameters"]
    assert "good 1.00 1 1 fair 2.00 2 2" in Page("Leaderboard", view="across").text


def test_validation_runs_are_listed_apart(lab):
    add_dataset("parts", masks=lab / "masks", shares="20/40/40")
    harness.evaluate(lab / "fair", "parts", split="val")
    assert "parts (val split)" in Page("Leaderboard").text


def test_the_claims_are_those_of_the_papers_and_of_compare():
    verdict = harness.compare("shipped/fac-net", "shipped/ce-net", "isic2017-small")
    measured = ", ".join(f"{100 * value:.2f}" for value in verdict.values)
    assert f"FAC-Net beats CE-Net Jaccard 74.27, 73.83 {measured}" in Page("Reported").text


def test_a_suite_of_ones_own_and_a_cross_validation_are_shown(filled, tmp_path, run):
    run("data", "suite", "both", "--test", "discs", "--test", "masks-only")
    assert "good leads: its mean Dice" in Page("Leaderboard", benchmark="both").text
    assert Page("Compare", benchmark="both", metric="pooled_dice").charts
    folds = tmp_path / "folds"
    for number, (_, held) in enumerate(harness.folds("discs", 2), 1):
        write_masks(folds / f"fold-{number}", {c.id: np.roll(c.read_mask(), 1) for c in held})
    harness.evaluate(folds, "discs", folds=2)
    assert "Over folds" in Page("Leaderboard", benchmark="discs", split="2-fold").text
