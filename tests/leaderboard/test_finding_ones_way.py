"""What a visitor can do in Chromium, and what the pages must not leave unsaid."""

import re
import shutil
import subprocess
import zipfile

import duckdb
import numpy as np
import pytest
from playwright.sync_api import expect

import harness
from scripts.browser import Visitor, served
from tests.leaderboard.inputs import write_maps
from tests.support import rows, write_masks


def text_of(visitor):
    return " ".join(" ".join(visitor.texts(".lb, code")).split())


def follow(visitor, name, path, **choices):
    visitor.page.get_by_role("link", name=name, exact=True).first.click()
    visitor.wait(path, **choices)


def type_in(visitor, label, text, **choices):
    visitor.page.get_by_label(label, exact=True).fill(text)
    visitor.page.keyboard.press("Enter")
    visitor.wait(**choices)


def test_the_front_page_leads_to_the_real_boards_and_to_verdicts(visitor):
    visitor.open()
    assert visitor.texts("h1") == ["lesionbench"]
    first = ["Skin-lesion segmentation", "Polyp segmentation", "Skin-lesion diagnosis"]
    assert visitor.texts(".card h2")[:3] == first
    assert "FeDNet leads" in text_of(visitor)
    follow(visitor, "Polyp segmentation", "/leaderboard", benchmark="polyp")
    visitor.press("Published", show="published")
    assert visitor.texts(".board .words a") == ["FeDNet", "U-Net (third party)", "PraNet"]
    visitor.page.get_by_role("link", name="60.54").click()
    visitor.wait("/compare", benchmark="cvc-colondb", a="shipped/unet-retrained")
    assert "is worse than FeDNet on cvc-colondb" in visitor.texts(".lead")[0]


def test_back_takes_one_press_for_each_step(visitor):
    visitor.open("/leaderboard")
    visitor.choose("Subgroup", "size: 5–25 %", subgroup="size=5–25 %")
    follow(visitor, "fair", "/entry", entry="fair", subgroup="size=5–25 %")
    assert "discs, size: 5–25 %" in visitor.texts(".lead")[0]
    visitor.turn_to("Images")
    for path, subgroup in [
        ("/entry", "size=5–25 %"),
        ("/leaderboard", "size=5–25 %"),
        ("/leaderboard", "all"),
    ]:
        visitor.page.go_back()
        visitor.wait(path, subgroup=subgroup)
    expect(visitor.page.locator("h1")).to_have_text("discs")


def test_a_margin_gives_the_verdict_of_the_command(visitor, filled):
    visitor.open("/compare?benchmark=discs&a=good&b=fair&margin=0.5")
    assert visitor.choices["margin"] == "0.5"
    type_in(visitor, "Margin (points)", "1", margin="0.01")
    assert harness.compare("good", "fair", "discs", margin=0.01).sentence.startswith(
        *visitor.texts(".lead")
    )
    assert "±1.00 points" in text_of(visitor)
    assert "margin is shaded" in visitor.page.locator(".xtitle").first.text_content()


def test_entries_are_never_exchanged_in_silence(visitor):
    visitor.open("/compare?benchmark=discs&a=good&b=poor")
    visitor.choose("Metric", "Pixel AUC (%)", metric="pixel_auc", a="good", b="poor")
    assert "poor has no pixel_auc" in text_of(visitor)
    assert "`" not in text_of(visitor)
    visitor.choose("Metric", "Dice (%)", metric="dice", a="good", b="poor")
    visitor.choose("Entry A", "poor", a="poor", b="good")


def test_any_image_can_be_found_paged_and_zoomed(visitor):
    visitor.open("/viewer?benchmark=discs&entries=good,fair,poor")
    type_in(visitor, "Image ID", "CASE17", image="CASE17")
    assert (visitor.texts("h1"), visitor.texts("figure b")) == (
        ["case17"],
        ["good", "fair", "poor"],
    )
    follow(visitor, "Next →", "/viewer", image="case18", entries="good,fair,poor")
    expect(visitor.page.locator("h1")).to_have_text("case18")
    pictures = visitor.page.locator(".viewer img")
    before = pictures.last.bounding_box()["width"]
    pictures.first.click()
    assert before > 500
    assert pictures.last.bounding_box()["width"] == pytest.approx(2.5 * before)
    type_in(visitor, "Image ID", "nothing", image="nothing")
    assert "No image of discs has the ID" in text_of(visitor)


def test_a_point_and_a_tile_lead_to_their_image(visitor):
    visitor.open("/entry?benchmark=discs&entry=fair")
    point = visitor.page.locator(".st-key-Score-against-lesion-size .point").last
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    case = re.match(r"case\d\d", visitor.page.locator(".hovertext").text_content())[0]
    point.click(force=True)
    visitor.wait("/viewer", image=case, entries="fair")
    visitor.open("/images?benchmark=discs&entry=poor")
    follow(
        visitor, worst := visitor.texts("figcaption a")[0], "/viewer", image=worst, entries="poor"
    )


def test_significance_leaves_nothing_out(visitor):
    visitor.open("/significance?benchmark=discs&metric=mae")
    for said in ("40 images", "approximate", "Not tested: peeked", "Not listed: poor"):
        assert said in text_of(visitor)
    visitor.open("/significance?benchmark=ph2")
    alone = visitor.page.get_by_role("link", name=re.compile(r"\*$")).first
    alone.click()
    visitor.wait("/compare")
    assert "significant alone but not on the board" in text_of(visitor)


@pytest.mark.parametrize(
    "address",
    [
        "/leaderboard?benchmark=discs",
        "/significance?benchmark=kvasir-pranet",
        "/compare?benchmark=polyp",
    ],
)
def test_a_phone_hides_nothing_off_its_edge(address, browser, server):
    phone = Visitor(browser, server.url, width=390)
    phone.open(address)
    widths = "all => all.filter(e => e.offsetParent).map(e => e.getBoundingClientRect().right)"
    assert max(phone.page.locator(".lb td").evaluate_all(widths)) <= 390
    assert phone.page.locator(".modebar:visible").count() == 0
    modes = "plots => plots.map(plot => plot.layout.dragmode)"
    assert not any(phone.page.locator(".js-plotly-plot").evaluate_all(modes))
    phone.page.close()


def test_ties_among_the_worst_images_are_ordered(visitor, filled, run):
    visitor.open("/images?benchmark=discs&entry=poor&metric=threshold_jaccard")
    exported = sorted(
        rows(run("export", "poor", "-b", "discs").out), key=lambda row: float(row["dice"])
    )
    assert visitor.texts("figcaption a") == [row["id"] for row in exported[:12]]


def test_a_classifiers_metrics_say_what_they_are_about(visitor):
    visitor.open(
        "/entry?benchmark=isic2017-diagnosis&metric=auc_seborrheic_keratosis&class=melanoma"
    )
    assert "curves of seborrheic_keratosis" in text_of(visitor)
    visitor.open("/leaderboard?benchmark=isic2017-diagnosis&metric=sensitivity")
    assert "Ranked by Sensitivity (%), mean of classes" in text_of(visitor)
    visitor.open("/leaderboard?benchmark=isic2017-diagnosis&subgroup=diagnosis%3Dnevus")
    follow(visitor, "Rank by accuracy instead.", "/leaderboard", metric="accuracy")


def test_the_views_of_cost_and_mean_rank(visitor):
    visitor.open("/leaderboard?benchmark=ph2&view=cost")
    assert "Left out, as unranked or not measured: DSNet" in text_of(visitor)
    assert "FAC-Net: 30.3 M" in visitor.page.locator(".ytick").all_text_contents()
    assert len(visitor.page.locator(".xtick").all()) > 1
    visitor.press("Across benchmarks", view="across")
    assert visitor.page.get_by_role("combobox", name=re.compile("Metric|Subgroup")).count() == 0


def test_terms_are_explained_and_sources_are_links(visitor):
    visitor.open("/leaderboard?benchmark=ph2")
    visitor.page.locator("summary").click()
    assert re.search("HD95.*diagonal.*Tries counts", text_of(visitor))
    visitor.open("/reported")
    assert visitor.page.locator("li a[href^='https://doi.org/10.']").count() == 5
    visitor.open("/benchmarks?benchmark=ph2")
    assert visitor.page.locator("dd a[rel]").count() == 1
    assert "-b ph2 --trained-on skin/train" in text_of(visitor)
    visitor.open("/benchmarks?benchmark=masks-only")
    assert "harness data add masks-only --images" in text_of(visitor)


def test_200_downloads_in_8_tabs_all_succeed(browser, server, filled, run, tmp_path):
    tabs = [Visitor(browser, server.url) for _ in range(8)]
    for tab in tabs:
        tab.open("/leaderboard?benchmark=discs&subgroup=size%3D5–25 %")
    expected = run("board", "-b", "discs", "--subgroup", "size=5–25 %", "--format", "csv").out
    for tab in tabs * 25:
        with tab.page.expect_download() as download:
            tab.page.get_by_role("button", name="CSV").dispatch_event("click")
        assert download.value.path().read_text("utf-8") == expected
        tab.page.wait_for_timeout(15)  # Chromium drops a tab's eleventh download in one second
    assert download.value.suggested_filename == "discs-test-dice-size-5-25.csv"
    for tab in tabs:
        tab.page.close()


def test_the_latex_fits_an_articles_line(visitor, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs LaTeX")
    visitor.open("/leaderboard?benchmark=kvasir-pranet")
    with visitor.page.expect_download() as download:
        visitor.page.get_by_role("button", name="LaTeX").click()
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(
        f"{opening}{download.value.path().read_text()}\\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a"], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"Overfull" not in done.stdout


def test_a_workspace_that_changes_under_an_open_page(browser, lab, run, workspace, tmp_path):
    """One server meets each fault in turn, since starting it is slow."""
    words = "data", "add", "own", "--images", lab / "images", "--masks", lab / "masks", "--splits"
    run(*words, "20/40/40")
    long = "a-very-long-name-of-an-experiment-with-many-settings"
    for shift, name in [(1, f"{long}-1"), (2, f"{long}-1"), (3, f"{long}-2")]:
        run("eval", write_maps(tmp_path / f"try{shift}", shift), "--name", name, "-b", "own")
    run("eval", tmp_path / "try1", "-b", "own", "--split", "val")
    with served(workspace) as server:
        visitor = Visitor(browser, server.url)
        visitor.open("/entry?benchmark=own")
        assert visitor.page.get_by_role("combobox", name="Entry").input_value().endswith("s-1")
        assert re.search(r"Tries 2,.* [\d.]+ try1 \w+ superseded .* [\d.]+ try2 ", text_of(visitor))
        visitor.open("/compare?benchmark=own&split=val")
        assert "harness eval PATH -b own --split val" in text_of(visitor)

        for case in harness.cases("own", "test")[:6]:
            case.image_path.unlink()
        visitor.open("/images?benchmark=own&split=test")
        assert visitor.page.locator("figure img").count() == 12
        assert "no readable photograph" in text_of(visitor)

        run(*words, "20/20/60", "--replace")
        visitor.open("/entry?benchmark=own&split=test")
        assert f"harness rescore {long}-1" in text_of(visitor)


def test_a_page_recovers_when_a_notebook_lets_go(browser, filled, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import harness.store.connection as c; c.PATIENCE_S = 0"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with served(filled) as server:
        visitor = Visitor(browser, server.url)
        with duckdb.connect(filled / "results.duckdb"):
            visitor.page.goto(f"{server.url}/leaderboard")
            visitor.page.get_by_text("perhaps a notebook").wait_for()
        visitor.page.get_by_text("good leads").wait_for()


def test_native_photographs_copies_and_entries_without_predictions(
    browser, shared, run, workspace, tmp_path
):
    with zipfile.ZipFile(shared / "data/isic2017-native-sample.zip") as archive:
        photographs = [name for name in archive.namelist() if name.endswith(".jpg")]
        masks = sorted(name for name in archive.namelist() if "Validation_Part1" in name)
        paired = [name for name in masks if any(each[-16:-4] in name for each in photographs)]
        archive.extractall(tmp_path / "some", {*photographs, *paired, *masks[:12]})
    run("data", "import", "isic2017", tmp_path / "some", "--as", "some")
    cases = harness.cases("some", "val")
    for shift in (20, 40):
        moved = {case.id: np.roll(case.read_mask(), shift) for case in cases}
        run("eval", write_masks(tmp_path / f"by{shift}", moved), "-b", "some", "--split", "val")
    run("runs", "pack", "by20", "--no-predictions", "-o", tmp_path / "bare.zip")
    run("runs", "import", tmp_path / "bare.zip", "--as", "bare")
    run("remove", "by20")
    with served(workspace) as server:
        visitor = Visitor(browser, server.url)
        visitor.open("/images?benchmark=some&pick=hardest")
        assert visitor.texts("figcaption b")[:2] == ["by40", "bare"]
        sizes = "all => all.map(each => Math.max(each.naturalWidth, each.naturalHeight))"
        assert set(visitor.page.locator("figure img").evaluate_all(sizes)) == {384}
        visitor.open("/viewer?benchmark=some&entries=bare&overlay=errors")
        assert visitor.page.locator("figure img").evaluate_all(sizes) == [1280]
        assert visitor.texts(".key > span") == ["Truth's outline"]
        assert "shown" not in text_of(visitor)
        visitor.open("/benchmarks?benchmark=some")
        assert "It is not the official data" in visitor.texts(".lead")[0]
