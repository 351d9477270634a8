"""Downloads the files that a manifest names on the Hugging Face Hub, since isolation cannot."""

from harness.core.errors import HarnessError
from harness.core.log import note
from harness.submission.manifest import Model


def download_hub_files(model: Model) -> None:
    """Into the Hub's usual cache, which an isolated model can read. Each is fetched once."""
    for name in model.hub:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        owner, repository, file = name.split("/", 2)
        if isinstance(try_to_load_from_cache(f"{owner}/{repository}", file), str):
            continue
        note(f"Downloading {name} from the Hugging Face Hub.")
        try:
            hf_hub_download(f"{owner}/{repository}", file)
        except Exception as error:  # its errors share no class
            raise HarnessError(
                f"{name} could not be downloaded from the Hugging Face Hub: {error!s:.300}\nCheck "
                "the name under `hub`, and that this machine can reach huggingface.co."
            ) from None
