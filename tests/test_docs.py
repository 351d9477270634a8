"""The manual says what the product does."""

import re
import shlex
import zipfile
from pathlib import Path

import pytest

from harness.cli import console
from harness.data import catalog
from harness.reports import paper
from harness.submission import manifest
from harness.training import recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def as_wide_as_a_page(monkeypatch):
    monkeypatch.setattr(console.out, "width", 100)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def follow(run, page):
    """Runs each command, and looks for what the page shows of its output. Returns their number."""
    sessions = "".join(blocks(page, "console")).split("$ harness ")[1:]
    for command, _, shown in (session.partition("\n") for session in sessions):
        outcome = run(*shlex.split(command))
        rest = "".join((outcome.out + outcome.err).replace("─", "").split())
        for part in filter(None, "".join(shown.split()).split("…")):
            assert part in rest, f"harness {command} printed:\n{outcome.out}"
            rest = rest.partition(part)[2]
    return len(sessions)


def test_the_tutorial_shows_real_output(run, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kvasir-seg.zip").symlink_to(shared / "data/kvasir-seg-copy.zip")
    with zipfile.ZipFile(shared / "data/predictions/kvasir-pranet-retrained.zip") as maps:
        maps.extractall("my-net")
    assert follow(run, "docs/tutorial.md") == 6


def test_the_page_on_verdicts_shows_real_output(run):
    assert follow(run, "docs/verdicts.md") == 2


def test_the_example_of_a_papers_tables_makes_a_report(run, tmp_path):
    [text] = blocks("docs/paper.md", "toml")
    text = text.replace('"ours"', '"shipped/dino-seg"').replace('"baseline"', '"shipped/pranet"')
    (tmp_path / "paper.toml").write_text(text)
    run("report", "--paper", tmp_path / "paper.toml", "-o", tmp_path / "results")
    assert "U-Net++ (ours)" in (tmp_path / "results/table.tex").read_text()


@pytest.mark.parametrize(
    ("pages", "schemas"),
    [
        (["submissions", "running", "scoring"], [manifest.Manifest, manifest.Model]),
        (["training"], [recipe.Recipe, recipe.TrainTable]),
        (["paper"], [paper.PaperTable, paper.Row, paper.Style, paper.Figure]),
        (["catalogue"], [catalog.DatasetSpec, catalog.Download, catalog.OfficialSplit]),
        (["catalogue"], [catalog.BenchmarkSpec, catalog.SuiteSpec]),
    ],
)
def test_every_key_is_documented(pages, schemas):
    text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in pages)
    keys = [key for schema in schemas for key in schema.model_fields]
    assert [key for key in keys if not re.search(rf"[`\[.\n]{key}[`\]. ]", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
