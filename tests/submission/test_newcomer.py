import pytest

from tests.support import discs, write_masks, write_model


def test_every_template_runs_as_it_is(run, tmp_path):
    for template, metric in {
        "module": "dice",
        "predict": "dice",
        "masks": "dice",
        "classifier": "auc",
    }.items():
        folder = tmp_path / f"my-{template}"
        run("new", folder, "--template", template)
        assert "no problems" in run("check", folder).out
        [result] = run("eval", folder, "--json").json
        assert (result["submission"], result["synthetic"]) == (folder.name, True)
        assert result["metrics"][metric]["value"] > 0.5
    assert "exists" in run("new", folder, status=2).err


def test_check_lists_every_problem_and_stores_nothing(run, toy, tmp_path, workspace):
    masks = write_masks(tmp_path / "entry/masks", discs(10))
    (masks / "case2.png").write_text("")
    (masks / "case3.png").write_text("")
    (masks.parent / "submission.toml").write_text(
        'name = "e"\npredictions = "masks"\n'
        'benchmarks = ["toy", "kvasr"]\ntrained_on = ["isic/train"]'
    )
    said = run("check", masks.parent, status=2).err
    for part in ("5 problems", "case11, case12", "case2.png", "case3.png", "kvasr", "isic/train"):
        assert part in said
    assert not (workspace / "results.duckdb").exists()


@pytest.mark.parametrize(("returned", "status"), [("[0.5]", 0), ("[0.5, 0.5]", 2)])
def test_a_model_is_checked_without_its_data(returned, status, run, tmp_path):
    table = 'predict = "model.py:predict"\nclasses = ["malignant"]'
    folder = write_model(
        tmp_path / "m",
        f"def predict(image): return {returned}",
        table,
        'benchmarks = ["isic2016-diagnosis"]',
    )
    assert "synthetic images" in run("check", folder, status=status).err
