"""Lists what programs can rely on. Run it under a release to get that release's list."""

import inspect
import json
from importlib import import_module

import click

MODULES = ("", ".batch", ".build", ".cli", ".errors", ".gpu", ".ir", ".passes", ".passes.webgpu")
MODULES += (".targets", ".webgpu")
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def surface():
    """Yield a line for each name, parameter, default, flag and pass."""
    for suffix in MODULES:
        module = import_module(f"spvkit{suffix}")
        for name in getattr(module, "__all__", None) or _defined_in(module):
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            if inspect.isclass(value):
                yield from _members(path, value)
            elif inspect.isfunction(value):
                yield from _parameters(path, value)
    yield from _commands()
    yield from (f"target {name}" for name in import_module("spvkit.targets").TARGETS)


def _defined_in(module):
    own = (k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__)
    return [name for name in own if not name.startswith("_")]


def _members(path, kind):
    from spvkit.passes import Pass

    if issubclass(kind, Pass) and kind is not Pass:
        yield f"{path} is the pass {kind.name}"
    if issubclass(kind, BaseException):
        yield from (f"{path} is a {base.__name__}" for base in kind.__mro__[1:-3])
        return
    if hasattr(kind, "__dataclass_fields__"):
        yield from _parameters(path, kind)
    for name in dir(kind):
        value = inspect.getattr_static(kind, name)
        is_method = inspect.isfunction(value)
        if not name.startswith("_") or (is_method and name.endswith("__")):
            yield f"{path}.{name}"
            if is_method and (name == "__init__" or not name.startswith("_")):
                yield from _parameters(f"{path}.{name}", value)


def _parameters(path, function):
    for position, one in enumerate(inspect.signature(function).parameters.values()):
        if one.name.startswith("_") or one.name == "self":
            continue
        if one.kind in _POSITIONAL:
            yield f"{path}({one.name}) is at {position}"
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield f"{path} takes {one.kind.name}"
        elif one.default is one.empty:
            yield f"{path}({one.name}) is required"
        elif isinstance(one.default, bool | int | float | str | tuple | None):
            yield f"{path}({one.name}) defaults to {one.default!r}"
        else:
            yield f"{path}({one.name}) has a default"


def _commands():
    main = import_module("spvkit.cli").main
    context = click.Context(main)
    for name in main.list_commands(context):
        for parameter in main.get_command(context, name).params:
            if isinstance(parameter, click.Option):
                yield from (f"command {name} {flag}" for flag in parameter.opts)
            else:
                yield f"command {name} takes {parameter.nargs} argument(s) {parameter.metavar}"


if __name__ == "__main__":
    print(json.dumps(sorted(set(surface())), indent=0))
