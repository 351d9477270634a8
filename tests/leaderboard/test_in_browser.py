"""The leaderboard as a visitor meets it: `harness serve` and real Chromium."""

import subprocess
import sys
import zipfile

import psutil
from playwright.sync_api import expect

from harness.core.resources import ROOT
from scripts.browser import Visitor, served
from tests.leaderboard.inputs import HOSTILE, write_maps
from tests.support import COMMAND


def shown_board(visitor):
    """Name, score and interval, row by row."""
    name, score, interval = (
        visitor.texts(f".board td:nth-child{n}") for n in ("(2) a", "(3)", "(4)")
    )
    return list(zip(name, [text.lstrip("†") for text in score], interval, strict=True))


def printed_board(run, benchmark, metric):
    rows = run("board", "-b", benchmark, "--metric", metric, "--json").json
    return [
        (
            row["submission"],
            f"{100 * own['value']:.2f} ± {100 * own['sd']:.2f}",
            "–".join(f"{100 * end:.2f}" for end in own["ci"]),
        )
        for row in rows
        for own in [row["metrics"][metric]]
    ]


def test_every_page_loads_and_keeps_the_benchmark(visitor):
    visitor.open("/leaderboard?benchmark=masks-only")
    for page, title, charts in [
        ("Compare", "good against fair", 8),
        ("Significance", "masks-only", 2),
        ("Entry", "good", 4),
        ("Images", "masks-only", 0),
        ("Viewer", "case00", 0),
        ("Home", "lesionbench", 0),
        ("Benchmarks", "masks-only", 0),
        ("Leaderboard", "masks-only", 1),
    ]:
        visitor.turn_to(page)
        assert visitor.texts(".headline h1") == [title]
        assert visitor.page.get_by_test_id("stPlotlyChart").count() == charts


def test_the_board_and_its_downloads_equal_the_commands(visitor, filled, run):
    visitor.open("/leaderboard")
    assert shown_board(visitor) == printed_board(run, "discs", "dice")
    visitor.choose("Benchmark", "masks-only", benchmark="masks-only", metric="jaccard")
    assert shown_board(visitor) == printed_board(run, "masks-only", "jaccard")
    visitor.choose("Metric", "Sensitivity (%)", metric="sensitivity")
    assert shown_board(visitor) == printed_board(run, "masks-only", "sensitivity")

    for label in ("CSV", "LaTeX"):
        with visitor.page.expect_download() as download:
            visitor.page.get_by_role("button", name=label).click()
        words = ["-b", "masks-only", "--metric", "sensitivity", "--format", label.lower()]
        assert download.value.path().read_text("utf-8") == run("board", *words).out


def test_a_comparison_equals_the_command_and_can_be_shared(visitor, browser, filled, run):
    visitor.open("/compare")
    visitor.choose("Entry B", "poor", b="poor")
    visitor.choose("Entry A", "fair", a="fair", b="poor")
    visitor.press("Errors", overlay="errors")
    sentence = run("compare", "fair", "poor", "-b", "discs", "--json").json["sentence"]
    assert sentence.startswith(*visitor.texts(".lead"))
    assert sentence.endswith(visitor.texts(".lb:not(.headline) > .note")[0].strip())

    colleague = Visitor(browser, visitor.url)
    colleague.open(visitor.page.url.removeprefix(visitor.url))
    assert colleague.texts(".lb") == visitor.texts(".lb")
    colleague.page.close()

    visitor.page.go_back()
    visitor.page.locator(".key", has_text="Truth").wait_for()
    assert visitor.choices["overlay"] == "contours"


def test_a_description_stays_text(visitor):
    visitor.open("/leaderboard")
    visitor.page.get_by_role("link", name="good", exact=True).click()
    visitor.wait("/entry", entry="good")
    assert visitor.texts(".headline .note") == [HOSTILE]
    assert HOSTILE in visitor.texts("dd")
    assert visitor.page.locator("[src*=lure], [href*=lure]").count() == 0
    assert not any("lure" in url for url in visitor.requested)


def test_the_server_has_no_socket_beyond_this_machine(visitor, server):
    visitor.open("/leaderboard")
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    assert {s.raddr.ip for s in sockets if s.raddr} == {"127.0.0.1"}


def test_four_evals_at_once_appear_in_an_open_page(browser, lab, run, workspace, tmp_path):
    names = [f"entry-{shift}" for shift in range(1, 5)]
    with served(workspace) as server:
        run("data", "add", "discs", "--masks", lab / "masks")
        folders = [write_maps(tmp_path / name, shift) for shift, name in enumerate(names, 1)]
        run("eval", folders[-1])
        visitor = Visitor(browser, server.url)
        visitor.open("/leaderboard")
        assert visitor.texts(".board .words a") == names[-1:]

        evals = [subprocess.Popen([*COMMAND, "eval", folder]) for folder in folders]
        assert [process.wait() for process in evals] == [0] * 4

        visitor.page.locator(".board tbody tr").nth(3).wait_for()
        assert shown_board(visitor) == printed_board(run, "discs", "dice")
        assert visitor.texts(".board .words a") == names
    assert server.process.returncode == 0  # after Ctrl-C, with a visitor still connected


def test_it_runs_from_a_wheel(browser, lab, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    (tmp_path / "leaderboard.py").write_text("raise ImportError('only a checkout has this name')")
    with served(lab / "home", code=tmp_path) as server:
        visitor = Visitor(browser, server.url)
        visitor.open("/leaderboard")
        assert visitor.texts(".board .words a") == ["good", "fair", "poor", "peeked"]
        # These come from the theme and the style sheet, which are not Python files.
        expect(visitor.page.locator("html")).to_have_css("font-size", "15px")
        expect(visitor.page.locator(".board .words a").first).to_have_css("font-weight", "600")
