"""Calls into the library. python/binding/call.h is the other side."""

import atexit
import contextlib
import ctypes
import struct
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

Argument = Tensor | bytes | float | None
CPU = torch.device("cpu")

_Allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)
_Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_MakeResult = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int64, ctypes.c_bool)

_library = ctypes.CDLL(str(Path(__file__).with_name("libpenumbra_python.so")))
_library.penumbra_open.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_int, ctypes.c_void_p, _Allocate, _Release]
_library.penumbra_open.restype = ctypes.c_char_p
_library.penumbra_close.argtypes = [ctypes.c_void_p]
_library.penumbra_close.restype = None
_library.penumbra_call.argtypes = [
    ctypes.c_void_p,
    ctypes.c_char_p,
    ctypes.c_bool,
    ctypes.c_bool,
    ctypes.c_char_p,
    ctypes.c_int,
    _MakeResult,
]
_library.penumbra_call.restype = ctypes.c_char_p

_pack_block = struct.Struct("Qq").pack
_pack_number = struct.Struct("dq").pack
_NOTHING = _pack_block(0, 0)
# Kernels read four floats at once.
_ALIGNMENT = 16
# The library's names for arguments, where Python's differ.
_NAMES = {"positions": "vertices", "fragments": "seen", "intrinsics": "K", "rotation": "R", "translation": "t"}


class _State(threading.local):
    def __init__(self) -> None:
        # Only the shapes of results are wanted.
        self.shapes_only = False
        # The call comes from a compiled graph.
        self.compiled = False
        # A backward pass may be being traced.
        self.traced = False
        self.device = CPU
        self.results: list[Tensor] = []


state = _State()
# Workers that no call is using, by GPU or -1, and by stream or number of threads. Lists pop and append atomically, so
# there is no lock for a fork to catch held.
_idle: dict[tuple[int, int], list[ctypes.c_void_p]] = {}


@contextlib.contextmanager
def setting(flag: str) -> Iterator[None]:
    before = getattr(state, flag)
    setattr(state, flag, True)
    try:
        yield
    finally:
        setattr(state, flag, before)


def _allocate(size: int, gpu: int, stream: int | None) -> int | None:
    try:
        return int(torch.cuda.caching_allocator_alloc(size, gpu, stream or 0))
    except torch.cuda.OutOfMemoryError:
        return None


def _make_result(size: int, on_host: bool) -> int | None:
    try:
        state.results.append(torch.empty(size, dtype=torch.uint8, device=CPU if on_host else state.device))
    except RuntimeError:
        return None
    return state.results[-1].data_ptr()


_allocator = (_Allocate(_allocate), _Release(torch.cuda.caching_allocator_delete))
_result_maker = _MakeResult(_make_result)


def _error(failure: bytes) -> Exception:
    kind, argument, text = failure.decode(errors="replace").split("\n", 2)
    if kind != "argument":
        return torch.cuda.OutOfMemoryError(text) if kind == "memory" else RuntimeError(text)
    name = argument.rpartition(".")[2]
    return ValueError(f"{_NAMES.get(name, name)}: {text}" if name else text)


def _take_worker(key: tuple[int, int]) -> ctypes.c_void_p:
    try:
        return _idle.setdefault(key, []).pop()
    except IndexError:
        worker = ctypes.c_void_p()
        gpu, queue = key
        threads, stream = (queue, None) if gpu < 0 else (0, queue)
        if failure := _library.penumbra_open(ctypes.byref(worker), gpu, threads, stream, *_allocator):
            raise _error(failure) from None
        return worker


def call(name: str, like: Tensor, *arguments: Argument) -> None:
    """Runs an entry of the library on the device of `like`, in float64 if that is its type."""
    if state.shapes_only:
        return
    words = []
    copies = []
    for argument in arguments:
        if isinstance(argument, Tensor):
            address = argument.data_ptr()
            if address % _ALIGNMENT or not argument.is_contiguous() or argument.is_neg():
                copies.append(argument.clone(memory_format=torch.contiguous_format))
                address = copies[-1].data_ptr()
            words.append(_pack_block(address, argument.nbytes))
        elif argument is None:
            words.append(_NOTHING)
        elif isinstance(argument, bytes):
            words.append(_pack_block(ctypes.cast(ctypes.c_char_p(argument), ctypes.c_void_p).value, len(argument)))
        else:
            words.append(_pack_number(argument, -1))

    gpu = like.get_device()
    if gpu < 0:
        key, keep_scratch = (-1, torch.get_num_threads()), True
    else:
        key = (gpu, torch.cuda.current_stream(gpu).cuda_stream)
        # A CUDA graph must own all the memory that it uses, and a compiled one may become such a graph.
        keep_scratch = not (state.compiled or torch.cuda.is_current_stream_capturing())
    worker = _take_worker(key)
    wide = like.dtype is torch.float64
    failure = _library.penumbra_call(
        worker, name.encode(), wide, keep_scratch, b"".join(words), len(words), _result_maker
    )
    _idle[key].append(worker)
    if failure:
        raise _error(failure)


class Results:
    """What an entry gave, to be read in order."""

    def __init__(self, name: str, device: torch.device, *arguments: Argument) -> None:
        state.device, state.results = device, []
        try:
            call(name, torch.empty(0, dtype=torch.float32, device=device), *arguments)
            self._blocks = iter(state.results)
        finally:
            state.results = []

    def tensor(self, dtype: torch.dtype, *row: int) -> Tensor:
        block = next(self._blocks)
        return block.view(dtype).view(-1, *row) if block.numel() else block.new_empty((0, *row), dtype=dtype)

    def optional(self, dtype: torch.dtype, *row: int) -> Tensor | None:
        values = self.tensor(dtype, *row)
        return values if values.numel() else None

    def numbers(self) -> list[float]:
        return self.tensor(torch.float64).tolist()

    def counts(self) -> list[int]:
        return [int(number) for number in self.numbers()]

    def text(self) -> str:
        return bytes(self.tensor(torch.uint8).tolist()).decode(errors="replace")


def synchronize(device: torch.device | str | int | None = None) -> None:
    """Waits for the current stream of a GPU, and raises ValueError if an operator there met a bad index.

    Operators do not wait, so otherwise a later one raises that error. The CPU raises it at once.
    """
    if device is not None or torch.cuda.is_initialized():
        call("synchronize", torch.empty(0, device="cuda" if device is None else device))


def empty_cache() -> None:
    """Gives the memory that operators keep from call to call back to PyTorch's allocator."""
    for workers in list(_idle.values()):
        with contextlib.suppress(IndexError):
            while True:
                _library.penumbra_close(workers.pop())


@atexit.register
def _report_last_fault() -> None:
    # A forked child may not use its parent's GPU, and does not count CUDA as started.
    for gpu in {gpu for gpu, _ in _idle if gpu >= 0 and torch.cuda.is_initialized()}:
        try:
            synchronize(gpu)
        except ValueError as error:
            print(f"penumbra: {error}", file=sys.stderr)
