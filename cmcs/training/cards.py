"""Whether torch can compute on this machine's GPUs, and if not, why."""

import ctypes
import subprocess
import sys

import torch

REMEDY = "docs/install.md says which torch suits which driver and card."


def kernel_fault(index: int) -> str | None:
    """torch counts a card that it has no kernels for as available, so run one."""
    try:
        torch.ones(1, device=f"cuda:{index}").add(1).item()
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        return f"torch cannot run a kernel on GPU {index} ({reason}). {versions()} {REMEDY}"
    return None


def driver_fault() -> str | None:
    """Why torch sees no card, on a machine that has NVIDIA's driver."""
    driver = driver_cuda()
    if driver is None:
        return None
    if torch.version.cuda is None:
        return f"this torch cannot use NVIDIA's GPUs. {versions()} {REMEDY}"
    # A driver serves every minor version of its CUDA.
    if driver[0] < int(torch.version.cuda.partition(".")[0]):
        return f"the GPU driver is too old for this torch. {versions()} {REMEDY}"
    return None


def sharing_fault(index: int) -> str | None:
    """Call it while using the card. Its mode would not tell, as MPS shares exclusive cards."""
    kernel = f"import torch; torch.ones(1, device='cuda:{index}').add(1).item()"
    second = subprocess.run([sys.executable, "-c", kernel], capture_output=True, text=True)
    if second.returncode == 0:
        return None
    errors = [line for line in second.stderr.splitlines() if "Error" in line]
    return errors[-1] if errors else f"exit status {second.returncode}"


def versions() -> str:
    driver = driver_cuda()
    supported = f"The driver supports CUDA {driver[0]}.{driver[1]}" if driver else "No driver loads"
    built = f"CUDA {torch.version.cuda}" if torch.version.cuda else "no CUDA"
    return f"{supported}, and torch {torch.__version__} is built for {built}."


def driver_cuda() -> tuple[int, int] | None:
    """The newest CUDA that NVIDIA's driver supports. torch has no public way to ask."""
    version = ctypes.c_int()
    try:
        failed = ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return None if failed else (version.value // 1000, version.value % 1000 // 10)
