"""Random assembly over layouts that no compiler would choose, with the bytes that it must leave."""

import ctypes
import random
import struct
from dataclasses import dataclass, replace

from support import layouts
from support.layouts import round_up

SCALAR_SIZES = {"uint": 4, "float": 4, "half": 2, "double": 8}
_NUMBERS = 24


@dataclass(frozen=True)
class Laid:
    """A type in memory. Types of one `form` differ only in layout."""

    name: str
    form: object
    size: int
    alignment: int
    parts: tuple = ()
    """The distance to each, and its type."""
    matrix: tuple = ()
    """The decorations of a member that holds it."""

    def scalars(self, start):
        if not self.parts:
            return [slice(start, start + self.size)]
        return [found for at, part in self.parts for found in part.scalars(start + at)]


@dataclass(frozen=True)
class Pointer:
    name: str
    binding: int
    start: int
    type: Laid

    @property
    def scalars(self):
        return self.type.scalars(self.start)


class AssemblyProgram:
    """Moves values among three buffers. Index `n` is also read from a fourth, as `%d{n}`."""

    def __init__(self, seed, scalars=tuple(SCALAR_SIZES), is_physical=False, is_loose=False):
        """If it `is_loose`, it has variable pointers to matrices, which Vulkan forbids."""
        pick = self._pick = random.Random(seed)
        envs = ["vulkan1.0", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"]
        self.env = pick.choice(envs[3:] if is_physical else envs)
        self._is_new = self.env not in envs[:2]
        self._rules = pick.choice(["relaxed", "scalar"])
        self.flags = layouts.SCALAR if self._rules == "scalar" else ("--relax-block-layout",)
        self._scalars = pick.sample(scalars, pick.randint(1, 2))
        self._is_physical, self._is_loose = is_physical, is_loose
        self._storage = "PhysicalStorageBuffer" if is_physical else "StorageBuffer"
        if self.env == "vulkan1.0" and pick.random() < 0.5:
            self._storage = "Uniform"
        self._annotations, self._types, self._body, self._functions = [], {}, [], []
        self._types["OpTypeVector %uint 2", False] = "%uvec2"
        self._count, self._label = 0, "%entry"
        forms = [self._form(3) for _ in range(3)]
        self._roots = []
        for binding in range(3):
            self._block(binding, pick.sample(forms, 3))
        size = max(root.type.size for root in self._roots) + 512
        self.buffers = {n: layouts.filled(n, round_up(size, 16)) for n in range(3)}
        self.buffers[3] = struct.pack(f"<{_NUMBERS}I", *range(_NUMBERS))
        self.expected = {n: bytearray(data) for n, data in self.buffers.items()}
        for _ in range(8):
            self._statement()

    def run(self, module):
        if not self._is_physical:
            return layouts.execute(module, self.buffers)
        # Lavapipe runs in this process, and its device addresses are ordinary ones.
        blocks = [ctypes.create_string_buffer(len(self.buffers[0]) + 64) for _ in range(2)]
        starts = [round_up(ctypes.addressof(block), 64) for block in blocks]
        for binding, start in enumerate(starts):
            ctypes.memmove(start, self.buffers[binding], len(self.buffers[binding]))
        layouts.execute(module, self.buffers, push_constants=struct.pack("<2Q", *starts))
        after = [ctypes.string_at(start, len(self.buffers[0])) for start in starts]
        return self.buffers | dict(enumerate(after))

    def _fresh(self):
        self._count += 1
        return f"%x{self._count}"

    def _declare(self, text, is_distinct=False):
        name = self._fresh()
        return self._types.setdefault((text, is_distinct and name), name)

    def _emit(self, text):
        self._body.append(f"{(name := self._fresh())} = {text}")
        return name

    def _form(self, depth):
        pick, scalar = self._pick, self._pick.choice(self._scalars)
        kind = pick.choice(["scalar", "vector", "matrix", "matrix", *["array", "struct"] * depth])
        if kind == "array":
            return kind, self._form(depth - 1), pick.choice([1, 2, 3, 19 if depth < 3 else 2])
        if kind == "struct":
            return kind, *[self._form(depth - 1) for _ in range(pick.randint(1, 3))]
        vector = "vector", ("scalar", scalar), pick.randint(2, 4)
        if kind == "matrix" and scalar != "uint":
            return kind, vector, pick.randint(2, 4)
        return vector[1] if kind == "scalar" else vector

    def _spaced(self, size, alignment):
        return round_up(size, alignment) + alignment * self._pick.choice([0, 0, 0, 1, 2, 5])

    def _lay_out(self, form, least):
        """`least` is the alignment that aggregates need anyway."""
        kind, is_scalar = form[0], self._rules == "scalar"
        if kind == "scalar":
            return Laid(f"%{form[1]}", form, SCALAR_SIZES[form[1]], SCALAR_SIZES[form[1]])
        if kind == "struct":
            return self._struct(form, least)
        part, count = self._lay_out(form[1], least), form[2]
        if kind == "vector":
            alignment = part.size * (1 if is_scalar else 2 if count == 2 else 4)
            parts = tuple((n * part.size, part) for n in range(count))
            name = self._declare(f"OpTypeVector {part.name} {count}")
            return Laid(name, form, part.size * count, alignment, parts)
        if kind == "matrix":
            return self._matrix(form, part, least)
        alignment = max(part.alignment, least)
        stride = self._spaced(part.size, alignment)
        name = self._declare(f"OpTypeArray {part.name} %n{count}", is_distinct=True)
        self._annotations.append(f"OpDecorate {name} ArrayStride {stride}")
        parts = tuple((n * stride, part) for n in range(count))
        return Laid(name, form, stride * (count - 1) + part.size, alignment, parts, part.matrix)

    def _matrix(self, form, column, least):
        name = self._declare(f"OpTypeMatrix {column.name} {form[2]}")
        is_row_major, scalar = self._pick.random() < 0.5, column.parts[0][1]
        line = self._lay_out(("vector", scalar.form, form[2]), least) if is_row_major else column
        alignment = max(line.alignment, least)
        stride = step = self._spaced(line.size, alignment)
        size = stride * (len(column.parts) if is_row_major else form[2])
        if is_row_major:
            parts = tuple((n * stride, scalar) for n in range(len(column.parts)))
            column, step = replace(column, parts=parts), scalar.size
        parts = tuple((n * step, column) for n in range(form[2]))
        decorations = "RowMajor" if is_row_major else "ColMajor", f"MatrixStride {stride}"
        return Laid(name, form, size, alignment, parts, decorations)

    def _struct(self, form, least):
        members = [self._lay_out(member, least) for member in form[1:]]
        name = self._declare(f"OpTypeStruct {' '.join(one.name for one in members)}", True)
        order, offsets, end = list(range(len(members))), {}, 0
        if self._pick.random() < 0.3:
            self._pick.shuffle(order)
        for index in order:
            member = members[index]
            start = self._spaced(end, member.alignment)
            if member.form[0] == "vector":
                early = round_up(end, member.parts[0][1].size)
                start = early if early % 16 + member.size <= 16 else start
            offsets[index], end = start, start + member.size
            if member.form[0] not in ("scalar", "vector") and self._rules != "scalar":
                end = round_up(end, member.alignment)
            for decoration in (f"Offset {start}", *member.matrix):
                self._annotations.append(f"OpMemberDecorate {name} {index} {decoration}")
        parts = tuple((offsets[index], member) for index, member in enumerate(members))
        return Laid(name, form, end, max(least, *[one.alignment for one in members]), parts)

    def _class(self, binding):
        return "Uniform" if binding == 2 else self._storage

    def _pointer_type(self, binding, type):
        return self._declare(f"OpTypePointer {self._class(binding)} {type.name}")

    def _block(self, binding, forms):
        is_buffer_block = binding < 2 and self._storage == "Uniform"
        least = 16 if binding == 2 and self._rules != "scalar" else 1
        shares = binding and least == 1 and self._storage != "Uniform"
        if shares and self._pick.random() < 0.5:
            type = self._roots[0].type
        else:
            type = self._struct(("struct", *forms), least)
            self._annotations.append(f"OpDecorate {type.name} {'Buffer' * is_buffer_block}Block")
        pointer = self._pointer_type(binding, type)
        if self._is_physical and binding < 2:
            address = self._emit(f"OpAccessChain %to_address %addresses %n{binding}")
            name = self._emit(f"OpBitcast {pointer} {self._emit(f'OpLoad %uvec2 {address}')}")
        else:
            name = self._declare(f"OpVariable {pointer} {self._class(binding)}", True)
            self._annotations += [f"OpDecorate {name} DescriptorSet 0"]
            self._annotations += [f"OpDecorate {name} Binding {binding}"]
        self._roots.append(Pointer(name, binding, 0, type))

    def _paths(self, type):
        yield (), type
        indices = range(len(type.parts))
        for index in indices if type.form[0] == "struct" else self._pick.choices(indices or [None]):
            for path, found in self._paths(type.parts[index][1]) if type.parts else ():
                yield (index, *path), found

    def _find(self, roots, test):
        options = [
            (root, path) for root in roots for path, type in self._paths(root.type) if test(type)
        ]
        return self._chain(*self._pick.choice(options)) if options else None

    def _chain(self, pointer, path):
        pick, indices = self._pick, []
        for number, index in enumerate(path, 1):
            is_fixed = pointer.type.form[0] == "struct"
            indices.append(f"%{'n' if is_fixed else pick.choice('ndds')}{index}")
            at, type = pointer.type.parts[index]
            pointer = replace(pointer, start=pointer.start + at, type=type)
            if number == len(path) or pick.random() < 0.3:
                opcode = pick.choice(["OpAccessChain", "OpInBoundsAccessChain"])
                kind = self._pointer_type(pointer.binding, type)
                name = self._emit(f"{opcode} {kind} {pointer.name} {' '.join(indices)}")
                name = self._emit(f"OpCopyObject {kind} {name}") if pick.random() < 0.1 else name
                pointer, indices = replace(pointer, name=name), []
        return pointer

    def _aligned(self, pointer):
        is_needed = self._is_physical and pointer.binding < 2
        size = max(one.stop - one.start for one in pointer.scalars)
        return f"Aligned {max(size, min(pointer.start & -pointer.start, 16))}" * is_needed

    def _load(self, pointer, type):
        """Return the value as `type`, and the bytes of each scalar."""
        value = self._emit(f"OpLoad {pointer.type.name} {pointer.name} {self._aligned(pointer)}")
        if pointer.type.name != type.name:
            value = self._emit(f"OpCopyLogical {type.name} {value}")
        return value, [self.expected[pointer.binding][one] for one in pointer.scalars]

    def _source(self, type):
        key = "form" if self._is_new else "name"
        return self._find(self._roots, lambda one: getattr(one, key) == getattr(type, key))

    def _value(self, type):
        pick, source = self._pick, self._source(type)
        choice = pick.choice(["load", "load", "null", "insert", "construct", "phi", "call"])
        if choice == "null":
            zeros = [bytes(one.stop - one.start) for one in type.scalars(0)]
            return self._declare(f"OpConstantNull {type.name}"), zeros
        if choice == "construct" and 0 < len(type.parts) < 4:
            parts = [self._load(self._source(part), part) for _, part in type.parts]
            names = " ".join(name for name, _ in parts)
            value = self._emit(f"OpCompositeConstruct {type.name} {names}")
            return value, [scalar for _, scalars in parts for scalar in scalars]
        value, scalars = self._load(source, type)
        if choice == "insert" and type.parts:
            index = pick.randrange(len(type.parts))
            part, new = self._load(self._source(type.parts[index][1]), type.parts[index][1])
            first = sum(len(one.scalars(0)) for _, one in type.parts[:index])
            scalars[first : first + len(new)] = new
            value = self._emit(f"OpCompositeInsert {type.name} {part} {value} {index}")
        elif choice == "phi":
            value = self._phi(type.name, value, self._declare(f"OpConstantNull {type.name}"))
        elif choice == "call":
            value = self._through_function(type.name, value)
        return value, scalars

    def _phi(self, type, taken, other):
        then, merge = self._fresh(), self._fresh()
        self._body.append(f"""OpSelectionMerge {merge} None
            OpBranchConditional %yes {then} {merge}
            {then} = OpLabel
            OpBranch {merge}
            {merge} = OpLabel""")
        value = self._emit(f"OpPhi {type} {taken} {then} {other} {self._label}")
        self._label = merge
        return value

    def _through_function(self, type, value):
        name, signature = self._fresh(), self._declare(f"OpTypeFunction {type} {type}")
        self._functions.append(f"""{name} = OpFunction {type} None {signature}
            {name}_given = OpFunctionParameter {type}
            {name}_entry = OpLabel
            OpReturnValue {name}_given
            OpFunctionEnd""")
        return self._emit(f"OpFunctionCall {type} {name} {value}")

    def _varied(self, pointer):
        """Return it as a variable pointer, at times."""
        if self._storage != "StorageBuffer" or self._pick.random() < 0.7:
            return pointer
        other = self._find(self._roots[:2], lambda one: one.name == pointer.type.name)
        type = self._pointer_type(0, pointer.type)
        choices = [
            lambda: self._emit(f"OpSelect {type} %yes {pointer.name} {other.name}"),
            lambda: self._phi(type, pointer.name, other.name),
            lambda: self._through_function(type, pointer.name),
        ]
        if self._is_loose or "matrix" not in str([root.type.form for root in self._roots]):
            return replace(pointer, name=self._pick.choice(choices)())
        return pointer

    def _statement(self):
        target = self._varied(self._find(self._roots[:2], lambda _: True))
        source = self._find(self._roots, lambda one: one.name == target.type.name)
        if self._pick.random() < 0.3 and not (self._is_physical and source.binding == 2):
            masks = [self._aligned(one) for one in (target, source)] * self._is_physical
            self._body.append(f"OpCopyMemory {target.name} {source.name} {' '.join(masks)}")
            scalars = [self.expected[source.binding][one] for one in source.scalars]
        else:
            value, scalars = self._value(target.type)
            self._body.append(f"OpStore {target.name} {value} {self._aligned(target)}")
        for place, scalar in zip(target.scalars, scalars, strict=True):
            self.expected[target.binding][place] = scalar

    @property
    def text(self):
        variables = [name for (text, _), name in self._types.items() if "OpVariable" in text]
        interface = " ".join([*variables, "%numbers", "%addresses"] * self._is_new)
        capabilities = ["Shader", "Float16", "Float64", "UniformAndStorageBuffer16BitAccess"]
        capabilities += [
            "VariablePointers",
            *["PhysicalStorageBufferAddresses"] * self._is_physical,
        ]
        if self._scalars_are_words:
            capabilities = ["Shader", *capabilities[4:]]
        narrow = "%half = OpTypeFloat 16\n%double = OpTypeFloat 64" * (not self._scalars_are_words)
        lines = "\n".join
        return f"""
            {lines(f"OpCapability {name}" for name in capabilities)}
            OpExtension "SPV_KHR_16bit_storage"
            OpExtension "SPV_KHR_storage_buffer_storage_class"
            OpExtension "SPV_KHR_variable_pointers"
            OpMemoryModel {"PhysicalStorageBuffer64" if self._is_physical else "Logical"} GLSL450
            OpEntryPoint GLCompute %main "main" {interface}
            OpExecutionMode %main LocalSize 1 1 1
            {lines(self._annotations)}
            OpDecorate %Words ArrayStride 4
            OpDecorate %Numbers Block
            OpMemberDecorate %Numbers 0 Offset 0
            OpDecorate %numbers DescriptorSet 0
            OpDecorate %numbers Binding 3
            OpDecorate %Addresses Block
            OpMemberDecorate %Addresses 0 Offset 0
            OpMemberDecorate %Addresses 1 Offset 8
            %void = OpTypeVoid
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %int = OpTypeInt 32 1
            %float = OpTypeFloat 32
            {narrow}
            {lines(f"%n{n} = OpConstant %uint {n}" for n in range(_NUMBERS))}
            %Words = OpTypeRuntimeArray %uint
            %Numbers = OpTypeStruct %Words
            %to_Numbers = OpTypePointer StorageBuffer %Numbers
            %to_number = OpTypePointer StorageBuffer %uint
            %numbers = OpVariable %to_Numbers StorageBuffer
            {lines(f"{name} = {text}" for (text, _), name in self._types.items())}
            %Addresses = OpTypeStruct %uvec2 %uvec2
            %to_Addresses = OpTypePointer PushConstant %Addresses
            %to_address = OpTypePointer PushConstant %uvec2
            %addresses = OpVariable %to_Addresses PushConstant
            %signature = OpTypeFunction %void
            %main = OpFunction %void None %signature
            %entry = OpLabel
            {lines(map(_index, range(_NUMBERS)))}
            %yes = OpIEqual %bool %d1 %n1
            {lines(self._body)}
            OpReturn
            OpFunctionEnd
            {lines(self._functions)}"""

    @property
    def _scalars_are_words(self):
        return set(self._scalars) <= {"uint", "float"}


def _index(number):
    return f"""%at{number} = OpAccessChain %to_number %numbers %n0 %n{number}
        %d{number} = OpLoad %uint %at{number}
        %s{number} = OpBitcast %int %d{number}"""
