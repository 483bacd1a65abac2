"""The emulator's C interface, and an array library that lives in its memory."""

import ctypes
import functools
import weakref
from contextlib import contextmanager

import numpy as np

from longgrain import _core

DLPACK_CUDA = 2


class Controls(ctypes.Structure):
    NAMES = ("devices", "multiprocessors", "memory_bytes", "wrong_answers")
    _fields_ = tuple((name, ctypes.c_int64) for name in NAMES)


class Counters(ctypes.Structure):
    NAMES = ("uploaded_bytes", "downloaded_bytes", "launches", "peak_bytes", "leaks")
    _fields_ = tuple((name, ctypes.c_int64) for name in (*NAMES, "last_device", "last_stream"))


@functools.cache
def why_no_gpu():
    """Of the built-in back end. None if it has one."""
    try:
        _core.require_device(_core.CudaDevice(0, 0))
    except ValueError as error:
        return str(error)
    return None


@contextmanager
def emulating(path):
    why_no_gpu()  # While the answer is still the built-in one's.
    emulator = Emulator(path)
    emulator.reset()
    _core.lend_device_backend(emulator.backend)
    try:
        _core.require_device(_core.CudaDevice(0, 0))  # The first-use check is no test's traffic.
        emulator.reset()
        yield emulator
        assert emulator.counters.leaks == 0
    finally:
        _core.lend_device_backend(0)


class Emulator:
    def __init__(self, path):
        library = ctypes.CDLL(path)

        def function(name, result, *arguments):
            return ctypes.CFUNCTYPE(result, *arguments)((f"longgrain_emulator_{name}", library))

        self.backend = function("backend", ctypes.c_void_p)()
        self.controls = function("controls", ctypes.POINTER(Controls))().contents
        self.counters = function("counters", ctypes.POINTER(Counters))().contents
        self.reset = function("reset", None)
        self._allocate = function("allocate", ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t)
        self._release = function("release", None, ctypes.c_void_p)

    def memory(self, size, index):
        """Bytes of a device, for as long as any view of them lives."""
        address = self._allocate(index, max(size, 1))
        assert address is not None
        buffer = (ctypes.c_char * size).from_address(address)
        weakref.finalize(buffer, self._release, address)
        return np.frombuffer(buffer, np.uint8)

    def array(self, values, index=0, kind=None):
        values = np.asarray(values)
        stored = self.memory(values.nbytes, index).view(values.dtype).reshape(values.shape)
        stored[...] = values
        return (kind or LibraryArray)(self, stored, index)


def claim_for_cuda(capsule, index):
    """Rewrites the device of a DLTensor, which follows its data pointer."""
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = DLPACK_CUDA, index
    return capsule


class BareArray:
    """It speaks DLPack and nothing else, and gives the host no copy."""

    def __init__(self, emulator, stored, index):
        self.emulator, self.stored, self.index = emulator, stored, index
        self.streams = []

    def __dlpack_device__(self):
        return DLPACK_CUDA, self.index

    def __dlpack__(self, *, stream=None):
        self.streams.append(stream)
        return claim_for_cuda(self.stored.__dlpack__(), self.index)


class LibraryArray(BareArray):
    """Like CuPy's: it computes on the device, and only `get` makes a copy on the host."""

    copies = 0
    shape = property(lambda self: self.stored.shape)
    ndim = property(lambda self: self.stored.ndim)
    dtype = property(lambda self: self.stored.dtype)

    def __array__(self, *arguments, **options):
        raise TypeError("there is no implicit conversion to a NumPy array")

    def get(self):
        self.copies += 1
        return self.stored.copy()

    def view(self, select):
        return LibraryArray(self.emulator, select(self.stored), self.index)

    def astype(self, dtype):
        return self.emulator.array(self.stored.astype(dtype), self.index)

    def reshape(self, shape):
        return self.emulator.array(self.stored.reshape(shape), self.index)

    def mean(self, **options):
        return self.emulator.array(self.stored.mean(**options), self.index)

    def __sub__(self, other):
        return self.emulator.array(self.stored - other.stored, self.index)
