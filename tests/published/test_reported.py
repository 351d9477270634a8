import pytest

from harness.views import published
from tests.analysis import builders


def test_rows_carry_their_source_and_protocol_but_no_rank(run):
    records = run("reported", "-b", "isic2017", "--json").json
    unets = [
        (r["paper"], r.get("jaccard", r.get("miou"))) for r in records if r["model"] == "U-Net"
    ]
    assert unets == [
        ("csag-dccnet", 0.5913),
        ("csag-dccnet", 0.6164),
        ("fac-net", 0.6830),
        ("pran", 0.7730),
    ]
    for record in records:
        assert record["source"] == "reported"
        assert all(record[key] for key in ("table", "doi", "split", "resolution", "averaging"))
        assert "rank" not in record


def test_no_printed_number_is_lost_in_merging_tables():
    for benchmark in published.reported_benchmarks():
        records = [r for t in published.reported_tables(benchmark, True) for r in t.records()]
        for row in published.rows_about(benchmark):
            assert any(
                (r["paper"], r["model"], r["subgroup"])
                == (row.paper, row.model, row.subgroup or "all")
                and row.table in r["table"].split(", ")
                and all(abs(r.get(k, 9) - x.value) < x.step for k, x in row.scores.items())
                for r in records
            )


def test_an_impossible_number_is_marked(run):
    shown = run("reported", "-b", "ph2", "--format", "markdown")
    assert "!83.44" in shown.out
    assert "cannot be ranked" in shown.err


def test_a_benchmark_without_papers_lists_the_others(run):
    assert "isic2017-diagnosis" in run("reported", "-b", "demo", status=2).err


def test_a_measured_classifier_has_a_row_for_each_class():
    results = builders.classifiers(classes=("x", "y"))
    records = published.measured_table(results).records()
    assert [(r["model"], r["task"]) for r in records[:2]] == [
        ("a", "x vs rest"),
        ("a", "y vs rest"),
    ]
    columns = results.entry("a").runs[0].columns
    right = (columns["probability_y"] > 0.5) == columns["label_y"]
    assert records[1]["accuracy"] == pytest.approx(right.mean())
