"""What a host must know of a WebGPU shader, read from SPIR-V or WGSL without spvkit."""

import re
from collections import defaultdict
from dataclasses import dataclass

from support.binaries import instructions, pack

ENTRY_POINT, INT, FLOAT, VECTOR, STRUCT, POINTER, VARIABLE = 15, 21, 22, 23, 30, 32, 59
DECORATE, MEMBER_DECORATE = 71, 72
BUFFER_BLOCK, NO_PERSPECTIVE, FLAT, CENTROID, SAMPLE, NON_WRITABLE = 3, 13, 14, 16, 17, 24
LOCATION, BINDING, DESCRIPTOR_SET = 30, 33, 34
INPUT, UNIFORM, OUTPUT, STORAGE_BUFFER = 1, 2, 3, 12
STAGE_KINDS = {0: "vertex", 4: "fragment", 5: "compute"}


@dataclass(frozen=True)
class Varying:
    location: int
    type: str
    interpolation: str
    """As a WGSL attribute, or empty."""

    @property
    def scalar(self):
        kind, width = re.search(r"([fiuh])(\d\d)?>?$", self.type).groups()
        return "f16" if kind == "h" else kind + (width or "32")


@dataclass(frozen=True)
class Stage:
    kind: str
    name: str
    inputs: list[Varying]
    outputs: list[Varying]


def reflect(code):
    """An object with `stages`, and `buffers`: the binding type at each group and binding."""
    return _Wgsl(code) if isinstance(code, str) else _Spirv(code)


class _Wgsl:
    def __init__(self, text):
        text = re.sub(r"//.*", "", text)
        self.structs = dict(re.findall(r"struct\s+(\w+)\s*\{(.*?)\}", text, re.DOTALL))
        headers = re.findall(
            r"@(vertex|fragment|compute)\b[^{]*?\bfn\s+(\w+)\s*\(([^{]*?)\)\s*(?:->([^{]*))?\{",
            text,
        )
        self.stages = [
            Stage(kind, name, self.varyings(parameters), self.varyings(result))
            for kind, name, parameters, result in headers
        ]
        declared = re.findall(
            r"@group\((\d+)\)\s*@binding\((\d+)\)\s*var<(uniform|storage)([^>]*)>", text
        )
        self.buffers = {
            (int(group), int(binding)): (
                "read-only-storage" if space == "storage" and "write" not in access else space
            )
            for group, binding, space, access in declared
        }

    def varyings(self, declarations):
        pattern = r"((?:@\w+(?:\([^)]*\))?\s*)*)(?:\w+\s*:\s*)?([\w<>]+)"
        found = []
        for attributes, type_name in re.findall(pattern, declarations):
            if location := re.search(r"@location\((\d+)\)", attributes):
                interpolation = "".join(re.findall(r"@interpolate\([^)]*\)", attributes))
                found.append(Varying(int(location[1]), type_name, interpolation))
            elif type_name in self.structs:
                found += self.varyings(self.structs[type_name])
        return found


class _Spirv:
    def __init__(self, binary):
        self.types, self.variables, self.decorations = {}, {}, defaultdict(dict)
        entry_points = []
        for opcode, operands in instructions(binary):
            if opcode == ENTRY_POINT:
                entry_points.append(operands)
            elif opcode == DECORATE:
                self.decorations[operands[0]][operands[1]] = operands[2:]
            elif opcode == MEMBER_DECORATE:
                self.decorations[operands[0], operands[1]][operands[2]] = operands[3:]
            elif opcode in (INT, FLOAT, VECTOR, STRUCT, POINTER):
                self.types[operands[0]] = opcode, operands[1:]
            elif opcode == VARIABLE:
                self.variables[operands[1]] = self.types[operands[0]][1]
        self.stages = [self.stage(operands) for operands in entry_points]
        self.buffers = {
            (
                self.decorations[variable][DESCRIPTOR_SET][0],
                self.decorations[variable][BINDING][0],
            ): (self.binding_type(variable))
            for variable, (storage, _) in self.variables.items()
            if storage in (UNIFORM, STORAGE_BUFFER)
        }

    def stage(self, operands):
        name = pack(operands[2:]).partition(b"\0")[0]
        interface = operands[3 + len(name) // 4 :]
        inputs, outputs = (list(self.varyings(interface, storage)) for storage in (INPUT, OUTPUT))
        return Stage(STAGE_KINDS[operands[0]], name.decode(), inputs, outputs)

    def members(self, type_id):
        opcode, members = self.types.get(type_id, (None, []))
        return [((type_id, index), kind) for index, kind in enumerate(members) if opcode == STRUCT]

    def varyings(self, interface, wanted):
        for variable in interface:
            storage, pointee = self.variables[variable]
            for key, type_id in self.members(pointee) or [(variable, pointee)]:
                marks = self.decorations[key]
                if storage == wanted and LOCATION in marks:
                    yield Varying(marks[LOCATION][0], self.spell(type_id), _interpolation(marks))

    def spell(self, type_id):
        opcode, operands = self.types[type_id]
        if opcode == VECTOR:
            return f"vec{operands[1]}<{self.spell(operands[0])}>"
        return f"f{operands[0]}" if opcode == FLOAT else "i32" if operands[1] else "u32"

    def binding_type(self, variable):
        storage, block = self.variables[variable]
        is_old_style = BUFFER_BLOCK in self.decorations[block]
        if storage == UNIFORM and not is_old_style:
            return "uniform"
        # naga heeds NonWritable on members only in a BufferBlock.
        is_read_only = NON_WRITABLE in self.decorations[variable] or (
            is_old_style
            and all(NON_WRITABLE in self.decorations[key] for key, _ in self.members(block))
        )
        return "read-only-storage" if is_read_only else "storage"


def _interpolation(marks):
    if FLAT in marks:
        return "@interpolate(flat)"
    # naga forgets Centroid and Sample on a perspective varying.
    if NO_PERSPECTIVE not in marks:
        return ""
    sampling = ", sample" if SAMPLE in marks else ", centroid" if CENTROID in marks else ""
    return f"@interpolate(linear{sampling})"
