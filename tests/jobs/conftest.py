import shutil

import pytest

from harness.core.resources import SUBMISSIONS
from harness.data import synthetic


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """Makes a copy of the example U-Net under another name, with code added to its module."""
    monkeypatch.setattr(synthetic, "SIZES", {"train": 10, "val": 6, "test": 8})
    synthetic.ensure_demo()

    def make(name, code=""):
        folder = shutil.copytree(SUBMISSIONS / "tiny-unet", tmp_path / name)
        manifest, module = folder / "submission.toml", folder / "tiny_unet.py"
        text = manifest.read_text().replace('"tiny-unet"', f'"{name}"')
        text = text.replace(', "seed-1.safetensors", "seed-2.safetensors"', "")
        manifest.write_text(
            text + 'recipes.brief = { base = "short", epochs = 1, steps_per_epoch = 5 }\n'
        )
        module.write_text(module.read_text() + code)
        return folder

    return make
