"""`spirv-val` in this process, for sweeps that ask it thousands of times."""

import ctypes
import os
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from support import oracles

# The lowest version of Vulkan that takes each minor version of SPIR-V.
_ENVIRONMENTS = ("vulkan1.0", *["vulkan1.1"] * 3, "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3")


class _Binary(ctypes.Structure):
    _fields_ = (("words", c_char_p), ("count", c_size_t))


class _Diagnostic(ctypes.Structure):
    _fields_ = (("position", c_size_t * 3), ("error", c_char_p))


@cache
def _library():
    path = os.environ.get("SPVKIT_SPIRV_TOOLS_LIBRARY")
    if not path:
        return None
    tools = ctypes.CDLL(path)
    tools.spvContextCreate.restype = tools.spvValidatorOptionsCreate.restype = c_void_p
    return tools


@cache
def _setup(env):
    tools, number = _library(), c_int()
    assert tools.spvParseTargetEnv(env.encode(), byref(number)) & 1
    options = c_void_p(tools.spvValidatorOptionsCreate())
    tools.spvValidatorOptionsSetScalarBlockLayout(options, c_bool(True))
    tools.spvValidatorOptionsSetWorkgroupScalarBlockLayout(options, c_bool(True))
    tools.spvValidatorOptionsSetFriendlyNames(options, c_bool(False))
    return c_void_p(tools.spvContextCreate(number)), options


def environment_of(module):
    """What the plain `vulkan` target means for a module."""
    if any(mode.operands[1] == "LocalSizeId" for mode in module.find("OpExecutionModeId")):
        return "vulkan1.3"
    return _ENVIRONMENTS[module.version[1]]


def vulkan_complaint(module, env=None):
    """What `spirv-val` says against a module when it allows scalar layout, or the empty string."""
    env = env or environment_of(module)
    if not (tools := _library()):
        flags = "--scalar-block-layout", "--workgroup-scalar-block-layout"
        return oracles.complaint(module, env, flags)
    data, said = bytes(module), POINTER(_Diagnostic)()
    if not tools.spvValidateWithOptions(
        *_setup(env), byref(_Binary(data, len(data) // 4)), byref(said)
    ):
        return ""
    message = said.contents.error.decode(errors="replace") if said else "it is invalid"
    tools.spvDiagnosticDestroy(said)
    return message
