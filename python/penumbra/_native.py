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

_Serve = ctypes.CFUNCTYPE(None)
_ALLOCATE, _RELEASE, _RESULT_ON_HOST, _RESULT_ON_DEVICE = range(4)

_library = ctypes.CDLL(str(Path(__file__).with_name("libpenumbra_python.so")))
_library.penumbra_open.argtypes = [
    ctypes.c_void_p,
    ctypes.c_int,
    ctypes.c_int,
    ctypes.c_void_p,
    ctypes.c_void_p,
    _Serve,
]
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


state = _State()


@contextlib.contextmanager
def setting(flag: str) -> Iterator[None]:
    before = getattr(state, flag)
    setattr(state, flag, True)
    try:
        yield
    finally:
        setattr(state, flag, before)


def _error(failure: bytes) -> Exception:
    kind, argument, text = failure.decode(errors="replace").split("\n", 2)
    if kind != "argument":
        return torch.cuda.OutOfMemoryError(text) if kind == "memory" else RuntimeError(text)
    name = argument.split(".")[1 if argument.startswith("options.") else -1]
    return ValueError(f"{_NAMES.get(name, name)}: {text}" if name else text)


class _Request(ctypes.Structure):
    _fields_ = (("errand", ctypes.c_int64), ("size", ctypes.c_int64), ("address", ctypes.c_void_p))


class _Worker:
    """A device of the library with its scratch, for one call at a time. `queue` is a stream, or the CPU's threads."""

    def __init__(self, gpu: int, queue: int) -> None:
        self.gpu, self.queue = gpu, queue
        self.results: list[Tensor] = []
        self.failure: BaseException | None = None
        self.handle, self._request = ctypes.c_void_p(), _Request()
        server = self._serve()
        next(server)
        self._callback = _Serve(server.__next__)
        threads, stream = (queue, None) if gpu < 0 else (0, queue)
        handle, request = ctypes.byref(self.handle), ctypes.byref(self._request)
        if failure := _library.penumbra_open(handle, gpu, threads, stream, request, self._callback):
            raise _error(failure)

    def _serve(self) -> Iterator[None]:
        # A generator resumes inside its try. A function would meet Ctrl-C on entry, where ctypes would swallow it.
        while True:
            try:
                while True:
                    yield
                    self._answer(self._request)
            except GeneratorExit:
                return
            except BaseException as error:
                self.failure = error

    def _answer(self, request: _Request) -> None:
        if request.errand == _ALLOCATE:
            request.address = torch.cuda.caching_allocator_alloc(request.size, self.gpu, self.queue)
        elif request.errand == _RELEASE:
            torch.cuda.caching_allocator_delete(request.address)
        else:
            device = CPU if request.errand == _RESULT_ON_HOST or self.gpu < 0 else self.gpu
            self.results.append(torch.empty(request.size, dtype=torch.uint8, device=device))
            request.address = self.results[-1].data_ptr()


# Workers that no call is using, by GPU or -1, and by queue. Lists pop and append atomically, so there is no lock for a
# fork to catch held.
_idle: dict[tuple[int, int], list[_Worker]] = {}


def call(name: str, like: Tensor, *arguments: Argument) -> list[Tensor]:
    """Runs an entry of the library on the device of `like`, in float64 if that is its type. Returns what it gave."""
    if state.shapes_only:
        return []
    words = []
    copies = []
    # Testing for a tensor is slow, so it comes last.
    for argument in arguments:
        if isinstance(argument, (int, float)):
            words.append(_pack_number(argument, -1))
        elif argument is None:
            words.append(_NOTHING)
        elif isinstance(argument, bytes):
            words.append(_pack_block(ctypes.cast(ctypes.c_char_p(argument), ctypes.c_void_p).value, len(argument)))
        else:
            address, size = argument.data_ptr(), argument.nbytes
            # PyTorch has tensors of zeros, and negated ones, that are not so in memory.
            if (size and not address) or address % _ALIGNMENT or not argument.is_contiguous() or argument.is_neg():
                copies.append(argument.clone(memory_format=torch.contiguous_format))
                address = copies[-1].data_ptr()
            words.append(_pack_block(address, size))

    gpu = like.get_device()
    if gpu < 0:
        key, keep_scratch = (-1, torch.get_num_threads()), True
    else:
        # As compiled graphs ask for it. The public way takes longer than a launch.
        key = (gpu, torch._C._cuda_getCurrentRawStream(gpu))
        # A CUDA graph must own all the memory that it uses, and a compiled one may become such a graph.
        keep_scratch = not (state.compiled or torch.cuda.is_current_stream_capturing())
    try:
        worker = _idle.setdefault(key, []).pop()
    except IndexError:
        worker = _Worker(*key)
    wide = like.dtype is torch.float64
    try:
        failure = _library.penumbra_call(worker.handle, name.encode(), wide, keep_scratch, b"".join(words), len(words))
    finally:
        results, raised = worker.results, worker.failure
        worker.results, worker.failure = [], None
        _idle[key].append(worker)
    if raised is not None or failure:
        raise raised or _error(failure)
    return results


class Results:
    """What an entry gave, to be read in order."""

    def __init__(self, name: str, device: torch.device, *arguments: Argument) -> None:
        self._blocks = iter(call(name, torch.empty(0, dtype=torch.float32, device=device), *arguments))

    def tensor(self, dtype: torch.dtype, *row: int) -> Tensor:
        block = next(self._blocks)
        return block.view(dtype).view(-1, *row) if block.numel() else block.new_empty(0, *row, dtype=dtype)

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
                worker = workers.pop()
                _library.penumbra_close(worker.handle)


@atexit.register
def _report_last_fault() -> None:
    # A forked child may not use its parent's GPU, and does not count CUDA as started.
    for gpu in {gpu for gpu, _ in _idle if gpu >= 0 and torch.cuda.is_initialized()}:
        try:
            synchronize(gpu)
        except ValueError as error:
            print(f"penumbra: {error}", file=sys.stderr)
