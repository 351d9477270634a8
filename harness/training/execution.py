"""How the arithmetic is carried out: the device, and the modes to try on it, fastest first."""

import ctypes
import platform
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from harness.core.errors import counted


@dataclass(frozen=True)
class Mode:
    channels_last: bool = False
    bfloat16: bool = False
    fused: bool = False

    def __str__(self) -> str:
        extras = {"channels-last": self.channels_last, "fused optimiser": self.fused}
        used = [name for name, on in extras.items() if on]
        return ", ".join(["bfloat16" if self.bfloat16 else "float32", *used])

    @property
    def memory_format(self) -> torch.memory_format:
        return torch.channels_last if self.channels_last else torch.contiguous_format

    def autocast(self, device: torch.device) -> AbstractContextManager[object]:
        return torch.autocast(device.type, torch.bfloat16, enabled=self.bfloat16)


def modes(device: torch.device, mixed_precision: bool) -> list[Mode]:
    """The last is plain PyTorch, so whatever that can train is trained."""
    if device.type == "mps":
        return [Mode()]
    bfloat16 = mixed_precision and has_fast_bfloat16(device)
    fast = [Mode(layout, half, True) for half in (bfloat16, False) for layout in (True, False)]
    return [*dict.fromkeys(fast[:3]), Mode()]


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "cpu":
        threads = torch.get_num_threads()
        return f"{platform.machine()} CPU, {counted(threads, 'thread')}"
    return device.type


def prepare(device: torch.device) -> None:
    """Process-wide settings for speed and for repeatable results."""
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
        torch.backends.cudnn.deterministic = True
    elif device.type == "cpu" and platform.libc_ver()[0] == "glibc":
        # glibc returns each large tensor to the system when it is freed, and the next step pays
        # a page fault for every 4 kB of it. Keep the memory instead.
        m_trim_threshold, m_mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(m_mmap_max, 0)
        mallopt(m_trim_threshold, 2**31 - 1)
