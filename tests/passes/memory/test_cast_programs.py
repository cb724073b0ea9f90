"""Random programs that cast, step, choose and pass pointers, against a model of their memory."""

import random
from itertools import count
from typing import NamedTuple

import pytest

from support import cases, repairs
from support.sampling import sample

# Each variable's storage class and type, and the indices of each of its words.
ROWS = [(row, column) for row in range(2) for column in range(3)]
VARIABLES = {
    "buffer": ("StorageBuffer", "Buffer", [(0, n) for n in range(8)]),
    "shared": ("Workgroup", "grid", ROWS),
    "list": ("Private", "five", [(n,) for n in range(5)]),
    "halves": ("Private", "Halves", ROWS),
    "local": ("Function", "grid", ROWS),
}
TYPES = """
%byte = OpTypeInt 8 0
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%row = OpTypeArray %uint %n3
%grid = OpTypeArray %row %n2
%five = OpTypeArray %uint %n5
%Halves = OpTypeStruct %row %row
"""
LAYOUT = """
OpDecorate %row ArrayStride 4
OpDecorate %grid ArrayStride 12
OpMemberDecorate %Halves 0 Offset 0
OpMemberDecorate %Halves 1 Offset 12
"""
# Each gives the word that is some bytes on from its pointer.
FUNCTIONS = """
%read_byte = OpFunction %uint None %takes_byte
%given_byte = OpFunctionParameter %to_byte
%distance = OpFunctionParameter %int
%outer = OpLabel
%word = OpBitcast %to_uint %given_byte
%found = OpFunctionCall %uint %read_uint %word %distance
OpReturnValue %found
OpFunctionEnd
%read_uint = OpFunction %uint None %takes_uint
%given_uint = OpFunctionParameter %to_uint
%offset = OpFunctionParameter %int
%inner = OpLabel
%raw = OpBitcast %to_byte %given_uint
%moved = OpPtrAccessChain %to_byte %raw %offset
%back = OpBitcast %to_uint %moved
%loaded = OpLoad %uint %back
OpReturnValue %loaded
OpFunctionEnd
"""


class Pointer(NamedTuple):
    id: str
    type: str
    variable: str
    word: int


def signed(number):
    return f"%s{number + 32}"


class Program:
    """Half of them type every pointer as Function, and half give every type a layout."""

    def __init__(self, seed):
        self.random, self.ids, self.lines, self.block = random.Random(seed), count(), [], "%entry"
        choose = self.random.choice
        self.stated = choose(["Function", choose(["StorageBuffer", "Workgroup", "Private"])])
        self.roots = [one for one in VARIABLES if self.stated in ("Function", VARIABLES[one][0])]
        self.memory = {
            name: [self.random.randrange(6) for _ in words]
            for name, (_, _, words) in VARIABLES.items()
        }
        self.n, start = self.memory["buffer"][0], list(self.memory["buffer"])
        others = [(name, at) for name in [*VARIABLES][1:] for at in range(len(self.memory[name]))]
        for name, at in others:
            self.lines.append(f"OpStore {self.chain(name, at)} %n{self.memory[name][at]}")
        self.pointers = [self.root()]
        for _ in range(12):
            if made := choose(
                [self.root, self.step, self.step, self.join, self.write, self.read]
            )():
                self.pointers.append(made)
        for position, (name, at) in enumerate(others, len(start)):
            value = self.add(f"OpLoad %uint {self.chain(name, at)}")
            place = self.add(f"OpAccessChain %word_pointer %buffer %n0 {signed(position)}")
            self.lines.append(f"OpStore {place} {value}")
        self.run = start + [0] * len(others), sum(self.memory.values(), [])

    def module(self):
        lines = [f"{signed(number)} = OpConstant %int {number}" for number in range(-32, 33)]
        for type in ("byte", "uint", "int", "float"):
            lines.append(f"%to_{type} = OpTypePointer {self.stated} %{type}")
            lines.append(f"%takes_{type} = OpTypeFunction %uint %to_{type} %int")
        for name, (storage_class, type, _) in VARIABLES.items():
            lines.append(f"%into_{name} = OpTypePointer {storage_class} %uint")
            lines.append(f"%to_{name} = OpTypePointer {storage_class} %{type}")
            if storage_class in ("Workgroup", "Private"):
                lines.append(f"%{name} = OpVariable %to_{name} {storage_class}")
        return cases.compute(
            "\n".join(self.lines),
            preamble="OpCapability Int8",
            annotations=self.random.choice(["", LAYOUT]),
            declarations=TYPES + "\n".join(lines),
            functions=FUNCTIONS,
            variables="%local = OpVariable %to_local Function",
            env=self.random.choice(["vulkan1.1", "vulkan1.2"]),
        )

    def add(self, text):
        name = f"%v{next(self.ids)}"
        self.lines.append(f"{name} = {text}")
        return name

    def chain(self, name, word, type=None):
        indices = " ".join(f"%n{index}" for index in VARIABLES[name][2][word])
        return self.add(f"OpAccessChain {type or f'%into_{name}'} %{name} {indices}")

    def cast(self, pointer, type):
        return pointer._replace(id=self.add(f"OpBitcast %to_{type} {pointer.id}"), type=type)

    def any(self, *types):
        return self.cast(self.random.choice(self.pointers), self.random.choice(types))

    def word_in(self, name):
        return self.random.randrange(len(self.memory[name]))

    def computed(self, number):
        return self.add(f"OpIAdd %int %n {signed(number - self.n)}")

    def root(self):
        name = self.random.choice(self.roots)
        # A computed offset from one array of a struct may not lead into the other.
        word = 0 if name == "halves" else self.random.choice([0, self.word_in(name)])
        start = self.chain(name, word, "%to_uint") if word else f"%{name}"
        return self.cast(Pointer(start, "", name, word), self.random.choice(["byte", "float"]))

    def step(self):
        pointer = self.any("byte", "uint")
        word, size = self.word_in(pointer.variable), 4 if pointer.type == "byte" else 1
        gap = word - pointer.word
        scaled = self.add(f"OpIMul %int {self.computed(gap)} %n{size}")
        offset = self.random.choice([signed(gap * size), self.computed(gap * size), scaled])
        moved = self.add(f"OpPtrAccessChain %to_{pointer.type} {pointer.id} {offset}")
        return pointer._replace(id=moved, word=word)

    def join(self):
        yes = self.any("byte", "uint")
        no, label = self.any(yes.type), f"%v{next(self.ids)}"
        text = f"OpSelect %to_{yes.type} %big {yes.id} {no.id}"
        if self.random.random() < 0.5:
            self.lines += [
                f"OpBranchConditional %big {label}_yes {label}",
                f"{label}_yes = OpLabel",
            ]
            self.lines += [f"OpBranch {label}", f"{label} = OpLabel"]
            text = f"OpPhi %to_{yes.type} {yes.id} {label}_yes {no.id} {self.block}"
            self.block = label
        return (yes if self.n > 2 else no)._replace(id=self.add(text))

    def write(self):
        pointer, value = self.any("int"), self.random.randrange(10, 30)
        self.lines.append(f"OpStore {pointer.id} {signed(value)}")
        self.memory[pointer.variable][pointer.word] = value

    def read(self):
        pointer, target = self.any("byte", "uint"), self.random.randrange(1, 8)
        word = self.word_in(pointer.variable)
        distance = signed(4 * (word - pointer.word))
        value = self.add(f"OpFunctionCall %uint %read_{pointer.type} {pointer.id} {distance}")
        self.lines.append(f"OpStore {self.chain('buffer', target)} {value}")
        self.memory["buffer"][target] = self.memory[pointer.variable][word]


@pytest.mark.parametrize("seed", range(sample(10, 160)))
def test_random_programs(seed):
    program = Program(seed)
    repairs.assert_computes(program.module(), [program.run], on_webgpu=seed % 50 == 0)
