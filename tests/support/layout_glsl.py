"""Random GLSL over random buffer layouts."""

import random
from dataclasses import dataclass

from support.layouts import INDICES, SCALAR

_PREFIXES = {"float": "", "double": "d", "float16_t": "f16", "uint": "u", "int": "i"}
_PREAMBLE = """\
#version 450
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
"""


@dataclass(frozen=True)
class Glsl:
    """A type. `parts` has its members, or its element as often as it occurs."""

    name: str
    suffix: str = ""
    parts: tuple = ()
    is_struct: bool = False

    @property
    def scalars(self):
        return sum(part.scalars for part in self.parts) or 1

    def declare(self, name):
        return f"{self.name} {name}{self.suffix}"


class GlslProgram:
    """Copies wholes and parts among two storage buffers, a uniform buffer and local variables."""

    def __init__(self, seed, scalars=("float", "float", "uint", "int", "double", "float16_t")):
        self.random = random.Random(seed)
        self._scalars = self.random.sample(scalars, self.random.randint(1, 3))
        self._lines = [_PREAMBLE]
        self._types = []
        for _ in range(4):
            self._types.append(self._type(3))
        self.layouts = [self.random.choice(["std140", "std430", "scalar"]) for _ in range(2)]
        self.layouts.append(self.random.choice(["std140"] * 4 + ["std430", "scalar"]))
        self._roots = []
        for binding, layout in enumerate(self.layouts):
            self._block(binding, layout)
        self._lines.append(f"layout(binding = {INDICES}) buffer Indices {{ uint at[]; }};")
        body = [self._statement(number) for number in range(8)]
        self.source = "\n".join([*self._lines, "void main() {", *body, "}"])

    @property
    def flags(self):
        if "scalar" in self.layouts:
            return SCALAR
        return ("--uniform-buffer-standard-layout",) * (self.layouts[2] == "std430")

    def _type(self, depth):
        pick, scalar = self.random, Glsl(self.random.choice(self._scalars))
        kind = pick.choice(["scalar", "vector", "matrix", "matrix", *["array", "struct"] * depth])
        prefix, rows, columns = _PREFIXES[scalar.name], pick.randint(2, 4), pick.randint(2, 4)
        vector = Glsl(f"{prefix}vec{rows}", parts=(scalar,) * rows)
        if kind == "matrix" and "int" not in scalar.name:
            return Glsl(f"{prefix}mat{columns}x{rows}", parts=(vector,) * columns)
        if kind == "array":
            element = self._type(depth - 1)
            length = pick.choice([1, 2, 3, 20 if element.scalars < 8 else 2])
            return Glsl(element.name, f"[{length}]{element.suffix}", (element,) * length)
        if kind == "struct":
            members = tuple(self._type(depth - 1) for _ in range(pick.randint(1, 3)))
            name = f"S{len(self._lines)}"
            fields = " ".join(f"{one.declare(f'm{n}')};" for n, one in enumerate(members))
            self._lines.append(f"struct {name} {{ {fields} }};")
            return Glsl(name, parts=members, is_struct=True)
        return scalar if kind == "scalar" else vector

    def _block(self, binding, layout):
        is_uniform, fields = binding == 2, []
        types = self.random.sample(self._types, len(self._types))
        for number, type in enumerate(types):
            name, major = f"b{binding}.m{number}", self.random.choice(["row", "column"])
            is_runtime = binding == 0 and number == len(types) - 1
            fields.append(
                f"layout({major}_major) {type.declare(f'm{number}' + '[]' * is_runtime)};"
            )
            if is_runtime:
                self._runtime, name = name, f"{name}[at[1]]"
            self._roots.append((name, type, not is_uniform))
        kind = "uniform" if is_uniform else "buffer"
        self._lines.append(
            f"layout({layout}, binding = {binding}) {kind} B{binding}"
            f" {{ {' '.join(fields)} }} b{binding};"
        )

    def _path(self, name, type, depth):
        for _ in range(depth):
            if type.parts:
                index = self.random.randrange(len(type.parts))
                spelled = self.random.choice(
                    [f"[{index}]", f"[at[{index}]]", f"[int(at[{index}])]"]
                )
                name += f".m{index}" if type.is_struct else spelled
                type = type.parts[index]
        return name, type

    def _like(self, wanted, is_target):
        while True:
            name, type, is_writable = self.random.choice(self._roots)
            name, type = self._path(name, type, self.random.randrange(7))
            if type == wanted and (is_writable or not is_target):
                return name

    def _statement(self, number):
        name, type, _ = self.random.choice(self._roots)
        source, type = self._path(name, type, self.random.choice([0, 0, 1, 1, 2, 3, 6]))
        target, other = self._like(type, True), self._like(type, False)
        part, part_type = self._path("local", type, 2)
        function = f"{type.name}{type.suffix} pass{number}({type.declare('v')}) {{ return v; }}"
        self._lines.append(function)
        return self.random.choice(
            [
                f"{target} = {source};",
                f"{target} = pass{number}({source});",
                f"{target} = at[1] == {number % 2} ? {source} : {other};",
                f"{{ {type.declare('local')} = {source};"
                f" {part} = {self._like(part_type, False)}; {target} = local; }}",
                f"{target} = {source}; at[31] = {self._runtime}.length();",
            ]
        )
