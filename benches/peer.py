"""SPIRV-Tools in process, through its C API."""

import ctypes
import os
import sys
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path

_UNIVERSAL_1_6 = b"spv1.6"
_INDENT = 1 << 3
_FRIENDLY_NAMES = 1 << 6


class _Buffer(ctypes.Structure):
    """Both `spv_binary_t`, which counts words, and `spv_text_t`, which counts bytes."""

    _fields_ = (("data", c_void_p), ("count", c_size_t))


_Result = POINTER(_Buffer)


def _open(name: str) -> ctypes.CDLL:
    shared = os.environ.get("SPVKIT_SPIRV_TOOLS_LIBRARY")
    if not shared:
        sys.exit("the benchmarks need SPIRV-Tools as a shared library: run them with scripts/bench")
    return ctypes.CDLL(str(Path(shared).with_name(name)))


class Peer:
    """Each method includes copying the result into Python, as spvkit's do."""

    def __init__(self) -> None:
        self._tools = tools = _open("libSPIRV-Tools-shared.so")
        self._opt = opt = _open("libSPIRV-Tools-opt.so")
        for function, result, arguments in (
            (tools.spvSoftwareVersionString, c_char_p, []),
            (tools.spvContextCreate, c_void_p, [c_int]),
            (tools.spvOptimizerOptionsCreate, c_void_p, []),
            (tools.spvOptimizerOptionsSetRunValidator, None, [c_void_p, c_bool]),
            (tools.spvBinaryDestroy, None, [_Result]),
            (tools.spvTextDestroy, None, [_Result]),
            (
                tools.spvBinaryToText,
                c_int,
                [c_void_p, c_char_p, c_size_t, c_uint32, c_void_p, c_void_p],
            ),
            (tools.spvTextToBinary, c_int, [c_void_p, c_char_p, c_size_t, c_void_p, c_void_p]),
            (opt.spvOptimizerCreate, c_void_p, [c_int]),
            (opt.spvOptimizerDestroy, None, [c_void_p]),
            (opt.spvOptimizerRegisterPassFromFlag, c_bool, [c_void_p, c_char_p]),
            (opt.spvOptimizerRun, c_int, [c_void_p, c_char_p, c_size_t, c_void_p, c_void_p]),
        ):
            function.restype, function.argtypes = result, arguments
        self._environment = c_int()
        tools.spvParseTargetEnv(_UNIVERSAL_1_6, byref(self._environment))
        self._context = tools.spvContextCreate(self._environment)
        self._options = tools.spvOptimizerOptionsCreate()
        tools.spvOptimizerOptionsSetRunValidator(self._options, False)
        self._optimizer = opt.spvOptimizerCreate(self._environment)
        self.version: str = tools.spvSoftwareVersionString().decode()

    def optimize(self, binary: bytes, *flags: bytes) -> bytes:
        """One optimizer serves all calls. A run uses up its passes, so they are added each time."""
        for flag in flags:
            if not self._opt.spvOptimizerRegisterPassFromFlag(self._optimizer, flag):
                raise ValueError(f"SPIRV-Tools has no pass {flag!r}")
        result = _Result()
        status = self._opt.spvOptimizerRun(
            self._optimizer, binary, len(binary) // 4, byref(result), self._options
        )
        return self._take_binary(status, result)

    def assemble(self, text: bytes) -> bytes:
        result = _Result()
        status = self._tools.spvTextToBinary(self._context, text, len(text), byref(result), None)
        return self._take_binary(status, result)

    def disassemble(self, binary: bytes, raw_ids: bool) -> bytes:
        result, options = _Result(), _INDENT | (0 if raw_ids else _FRIENDLY_NAMES)
        _require(
            self._tools.spvBinaryToText(
                self._context, binary, len(binary) // 4, options, byref(result), None
            )
        )
        text = ctypes.string_at(result.contents.data, result.contents.count)
        self._tools.spvTextDestroy(result)
        return text

    def _take_binary(self, status: int, result: "ctypes._Pointer[_Buffer]") -> bytes:
        _require(status)
        binary = ctypes.string_at(result.contents.data, 4 * result.contents.count)
        self._tools.spvBinaryDestroy(result)
        return binary


def _require(status: int) -> None:
    if status != 0:
        raise ValueError(f"SPIRV-Tools failed with status {status}")
