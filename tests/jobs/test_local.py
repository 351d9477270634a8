from dataclasses import replace

from harness.benchmarks.benchmark import Benchmark
from harness.evaluation.options import Options
from harness.jobs import spread
from harness.jobs.job import Job
from harness.jobs.reproduce import reproduction
from harness.runner.settings import RunSettings
from harness.store.connection import database_path
from harness.submission.loading import load_submission
from harness.training.reference import reference_models


def test_reproduce_does_only_what_is_missing(run, tiny, workspace):
    words = ["reproduce", tiny("mine"), "-b", "demo", "--recipe", "brief", "--json"]
    [job] = run(*words, "--dry-run").json
    assert job["job"] == "mine+brief on demo, seed 0"
    assert 0 < job["seconds"] < 60
    assert not (workspace / "checkpoints").exists()

    [result] = run(*words).json
    assert result["provenance"]["training"]["recipe"] == "brief"
    assert [job["job"][-6:] for job in run(*words, "--dry-run", "--seeds", 2).json] == ["seed 1"]

    database_path().unlink()  # as if the command had been killed before storing the run
    again = run(*words)
    assert again.json == [result]
    assert "[1/1]" not in again.err
    assert [row["submission"] for row in run("board", "-b", "demo", "--json").json] == [
        "mine+brief"
    ]


def test_by_default_every_reference_model_meets_every_ready_benchmark_of_its_task(monkeypatch):
    ready = {"isic2017", "isic2017-diagnosis", "ph2", "kvasir", "demo"}
    monkeypatch.setattr(Benchmark, "is_ready", lambda self, *_, **__: self.name in ready)
    tasks = reproduction((), (), 1, "standard", (), RunSettings())
    found = {str(task): [(e.benchmarks[0], e.source) for e in task.evaluations] for task in tasks}
    assert found["pran on isic2017, seed 0"] == [("isic2017", "isic2017"), ("ph2", "isic2017")]
    assert found["pran on kvasir, seed 0"] == [("kvasir", "kvasir")]
    assert "vgg16 on isic2017-diagnosis, seed 0" in found
    assert len(found) == sum(1 if m.model.classes else 2 for m in reference_models().values())


def test_reproduce_explains_what_it_lacks(run, tiny):
    assert "harness data list" in run("reproduce", status=2).err
    assert "harness data fetch kvasir" in run("reproduce", "-b", "kvasir", status=2).err
    assert "Unknown recipe" in run("reproduce", "-b", "demo", "--recipe", "x", status=2).err
    assert "without --slurm" in run("reproduce", "--sbatch", "time=5", status=2).err


def test_a_task_leaves_the_database_alone(tiny):
    task = Job(load_submission(tiny("mine")), (Options(split="val"),))
    assert not task.is_done()
    assert task() is None
    assert task.is_done()
    assert not replace(task, evaluations=(Options(),)).is_done()
    assert not database_path().exists()


def test_eval_gives_each_model_a_gpu_of_its_own(run, tiny, monkeypatch):
    # No such GPUs exist, so the models fall to the CPU; they report which one they were shown.
    monkeypatch.setattr(spread, "gpu_places", lambda *_: ["98", "99"])
    telltale = "\nimport os\nraise RuntimeError('shown ' + os.environ['CUDA_VISIBLE_DEVICES'])"
    folders = [tiny("first", telltale), tiny("second", telltale), tiny("sound")]
    outcome = run("eval", *folders, "--split", "val", "--json", status=2)
    assert "shown 98" in outcome.err and "shown 99" in outcome.err
    assert [each["submission"] for each in outcome.json] == ["sound"]
    assert "not run again" in outcome.err  # this process only stored it


def test_a_task_that_dies_is_reported(run, tiny):
    folder = tiny("dies", "\nimport os\nos._exit(1)")
    outcome = run("reproduce", folder, "-b", "demo", "--recipe", "brief", status=2)
    assert "dies+brief on demo, seed 0: Its process ended early" in outcome.err


def test_jobs_that_share_a_gpu_record_no_latency(run, tiny, monkeypatch):
    monkeypatch.setattr(spread, "gpu_places", lambda *_: ["99", "99"])
    results = run(
        "reproduce", tiny("mine"), "-b", "demo", "--recipe", "brief", "--seeds", 2, "--json"
    )
    assert ["latency_ms" in each["provenance"] for each in results.json] == [False, False]
