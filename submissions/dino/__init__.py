"""DINOv2-small, frozen, with low-rank adapters. Checkpoints leave the frozen weights out."""

from collections.abc import Sequence
from typing import Any

import timm
from torch import Tensor, nn

NAME = "vit_small_patch14_dinov2.lvd142m"
WIDTH, PATCH = 384, 14


class Adapted(nn.Module):
    """A frozen linear layer plus a trained product of two thin matrices, which starts at zero."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Linear(rank, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.frozen(x) + self.up(self.down(x))


class AdaptedDino(nn.Module):
    """Height and width must be multiples of 14."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        vit: Any = timm.create_model(NAME, pretrained=True, dynamic_img_size=True)
        self.vit = vit.requires_grad_(False)
        for block in vit.blocks:
            block.attn.qkv = Adapted(block.attn.qkv, rank)
            block.mlp.fc1 = Adapted(block.mlp.fc1, rank)
        self.register_state_dict_post_hook(_leave_frozen_out)
        self.register_load_state_dict_pre_hook(_put_frozen_back)

    def forward(self, image: Tensor, layers: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
        """For each layer, its map of patches and its class token."""
        return self.vit.forward_intermediates(
            image, list(layers), return_prefix_tokens=True, norm=True, intermediates_only=True
        )


def _frozen(module: nn.Module, prefix: str) -> dict[str, Tensor]:
    return {prefix + name: p for name, p in module.named_parameters() if not p.requires_grad}


def _leave_frozen_out(module: nn.Module, state: dict[str, Tensor], prefix: str, _: Any) -> None:
    for name in _frozen(module, prefix):
        del state[name]


def _put_frozen_back(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    state.update(_frozen(module, prefix))
