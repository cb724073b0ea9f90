"""Keeps faulty modules from the built-in passes, and explains what goes wrong in spite of that."""

from __future__ import annotations

import sys

from spvkit import _native
from spvkit.errors import CheckError, Diagnostic, Error, InternalError, RefusalError
from spvkit.ir import Module


def handle_of(module: Module) -> _native.Module:
    """For the functions that users call first, which are often given a path or bytes."""
    if isinstance(module, Module):
        return module._handle
    cure = "its `module`" if isinstance(module, _native.View) else "spvkit.load"
    raise TypeError(f"expected a Module, not {type(module).__name__}: use {cure}")


def admit(module: Module, *, is_target: bool, only_repairs: bool) -> bool:
    """Raise unless the module has what built-in passes take for granted, and limit its growth.

    Return whether it also passes `check`.
    """
    fields, is_sound = _native.admit(module._handle, only_repairs)
    if fields:
        fault = Diagnostic(**fields)
        raise (CheckError if is_target and fault.code != "limit" else RefusalError)(fault)
    return is_sound


def is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] == "spvkit"


def raise_if_stray(error: Exception, activity: str) -> None:
    """Raise an `Error` in place of any other exception that none of the user's code had a part in.

    Call it where the exception was caught. A user's pass, callback or signal handler has a frame
    in its traceback, and so keeps its own exception.
    """
    if isinstance(error, Error):
        return
    trace, place = error.__traceback__, ""
    while trace:
        name = trace.tb_frame.f_globals.get("__name__", "")
        if is_ours(name):
            place = f"{name}, line {trace.tb_lineno}"
        elif name.partition(".")[0] not in sys.stdlib_module_names:
            return
        trace = trace.tb_next
    if isinstance(error, MemoryError):
        message = f"{activity} ran out of memory"
        raise RefusalError(Diagnostic(code="limit", message=message)) from None
    message = (
        f"{activity} failed with {type(error).__name__} ({error}) in {place}: either the module "
        "is invalid in a way that spvkit does not check, or this is a bug in spvkit"
    )
    hint = "run spirv-val on the input, and report a bug if it is valid"
    raise InternalError(Diagnostic(code="unexpected", message=message, hint=hint)) from error
