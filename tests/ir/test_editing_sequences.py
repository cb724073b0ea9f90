"""Random edits, sensible or not. None may corrupt the module or its indexes."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

import spvkit
from support import cases

OPCODES = [
    *("OpIAdd", "OpLoad", "OpStore", "OpPhi", "OpCopyObject", "OpUndef", "OpNop", "OpExtInst"),
    *("OpBranch", "OpSwitch", "OpReturn", "OpSelectionMerge", "OpLabel", "OpVariable"),
    *("OpConstant", "OpTypeInt", "OpTypeVector", "OpTypeStruct", "OpName", "OpDecorate"),
    *("OpFunction", "OpFunctionParameter", "OpFunctionEnd", "OpExtInstImport", "OpCapability"),
]
LITERALS = [0, 1, 64, -1, 2**40, 0.5, "None", "Function", "Location", "GLSL.std.450", "Int64"]


class Editor:
    """Makes one edit at a time, with views that may be erased, rolled back or foreign."""

    def __init__(self, random):
        self.random = random
        self.module = cases.load("control-flow/shared-loop")
        self.views = [*self.module.instructions, *self.module.copy().find("OpLoad", "OpLabel")]
        self.types = [*self.module.types, self.module.int_type(64), self.module.copy().types[0]]

    def step(self):
        module, pick = self.module, self.random.choice
        view, other, type = pick(self.views), pick(self.views), pick(self.types)
        count = self.random.randrange(4)
        operands = [pick(pick([self.views, self.views, LITERALS])) for _ in range(count)]
        draft, typed = (pick(OPCODES), *operands), {"type": pick([type, None])}
        function = pick(module.functions or [module.add_function(module.int_type())])
        edits = [
            lambda: view.insert_before(*draft, **typed),
            lambda: view.insert_after("OpCopyObject", other, type=type),
            lambda: view.insert_after(view.opcode, *view.operands, type=view.type),
            lambda: view.replace(*draft, **typed),
            lambda: view.set_operand(-1, other) if view.operands else None,
            lambda: view.replace_uses(other),
            lambda: type.replace_uses(pick(self.types)),
            lambda: setattr(view, "type", type),
            lambda: setattr(view, "name", pick(["a", None])),
            lambda: view.decorate("Location", 1),
            lambda: view.copy_annotations(other),
            lambda: view.erase(),
            lambda: module.erase(view, *view.users),
            lambda: module.prune(view, other),
            lambda: module.add(*draft, **typed),
            lambda: module.constant(type, 7),
            lambda: module.add_function(type, [type]).instruction,
            lambda: function.clone()[function].instruction,
            lambda: function.add_parameter(type),
            lambda: function.add_variable(type),
            lambda: function.add_block().append(
                "OpSwitch", view, function.entry_block or view, 1, other
            ),
            lambda: spvkit.run(module, pick(["compact-ids", "structurize"])) and None,
            self.steps_undone,
        ]
        with suppress(spvkit.UsageError, spvkit.StaleViewError, spvkit.RefusalError):
            if made := pick(edits)():
                self.views.extend([made] * 3)

    def steps_undone(self):
        before = bytes(self.module)
        with suppress(InterruptedError), self.module.transaction():
            self.step(), self.step()
            raise InterruptedError
        assert bytes(self.module) == before


def facts(module):
    position = {found: index for index, found in enumerate(module.instructions)}
    return [
        (
            found.words,
            found.name is None,
            sorted(found.decorations),
            sorted(position[user] for user in found.uses),
            found.block and position[found.block.instruction],
        )
        for found in position
    ] + [[function.id for function in module.functions], module.has_capability("Shader")]


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.integers(1, 150))
def test_random_edits(random, count):
    editor = Editor(random)
    for _ in range(count):
        editor.step()
    # A copy through bytes has its indexes built from nothing.
    read_back = spvkit.load(bytes(editor.module))
    assert facts(editor.module) == facts(read_back)
    faults = {problem.code for problem in spvkit.check(read_back)}
    assert not faults & {"undefined-id", "duplicate-id", "id-range"}
