import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.errors import HarnessError
from harness.submission.identity import version_of
from harness.submission.loading import load_submission
from harness.submission.manifest import Manifest, Model
from tests.support import write_model

MODULE = 'name = "m"\n[model]\nentry = "model.py:build"\nsize = [8, 8]\n'


def load(folder, text, encoding="utf-8", **options):
    (folder / "submission.toml").write_bytes(text.encode(encoding))
    return load_submission(folder, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_manifest_saved_on_windows(encoding, tmp_path):
    text = "name = 'm'\r\ndescription = 'Réseau à façon'\r\npredictions = 'out\\masks'\r\n"
    manifest = load(tmp_path, text, encoding).manifest
    assert (manifest.description, manifest.predictions) == ("Réseau à façon", ["out/masks"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MODULE + 'wieghts = "w.pt"', "did you mean 'weights'"),
        (MODULE + "trained_on = []", "wrong table"),
        (MODULE + 'classes = ["a"]', "activation"),
        (MODULE + "mean = [123, 116, 103]", "divide both by 255"),
        (MODULE.replace("size = [8, 8]", ""), "size"),
        (MODULE.replace('"m"', '"my model"'), "description"),
        (MODULE.replace('"m"', "“m”"), "straight quotes"),
        (MODULE.replace("entry", "predict"), "remove size"),
        ('name = "m"', "either"),
    ],
)
def test_mistakes_are_named(text, cause, tmp_path):
    with pytest.raises(HarnessError, match=cause):
        load(tmp_path, text)


def test_settings_change_the_model_and_its_name(tmp_path):
    submission = load(tmp_path, MODULE, settings=["ffb=False", "size=[4, 6]", "epochs=3"])
    assert (submission.model.args, submission.model.size) == ({"ffb": False}, (4, 6))
    assert (
        submission.entry_name("short", "isic2017")
        == "m+short+epochs=3+ffb=false+size=4x6+from=isic2017"
    )


def test_a_version_follows_code_and_settings_alone(tmp_path):
    def version(folder="a", code="x = 1", table="", top=""):
        table = f'entry = "model.py:build"\nsize = 8\ninclude = ["../shared"]\n{table}'
        return version_of(load_submission(write_model(tmp_path / folder, code, table, top)))

    (tmp_path / "shared").mkdir()
    first = version()
    (tmp_path / "a/README.md").write_text("notes")
    (tmp_path / "a/other.pt").write_text("weights")
    assert version(top='description = "new"\ntrained_on = []', table='weights = "w.pt"') == first
    assert version(folder="moved") == first
    assert version(code="x = 2") != first
    assert version(table='resize = "letterbox"') != first
    (tmp_path / "shared/blocks.py").write_text("")
    assert version() != first


values = st.recursive(
    st.booleans()
    | st.integers(-9, 300)
    | st.floats(-2, 2)
    | st.text(max_size=6)
    | st.just("model.py:f"),
    st.lists,
    max_leaves=4,
)


@given(
    st.dictionaries(st.sampled_from([*Manifest.model_fields]), values, max_size=3),
    st.dictionaries(st.sampled_from([*Model.model_fields]), values, max_size=3),
    st.sampled_from(["", "", "x", "[[", "\0"]),
)
def test_any_manifest_loads_or_gives_our_error(tmp_path, top, model, rubbish):
    def lines(table):
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())

    model = {"entry": "model.py:f", "size": 8} | model
    try:
        loaded = load(tmp_path, f"{lines({'name': 'm'} | top)}[model]\n{lines(model)}{rubbish}")
    except HarnessError as error:
        assert "submission.toml" in str(error)
    else:
        assert loaded.manifest.name == top.get("name", "m")
