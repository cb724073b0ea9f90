"""`remove-dead-code`: what goes, and what must stay."""

import pytest

import spvkit
from support import cases, oracles, promises
from support.resources import OUT


def cleaned(source, option="", stage="comp", flags=()):
    module = oracles.glsl(source, stage, flags=flags)
    before = module.copy()
    promises.rewrite(module, f"remove-dead-code{option}")
    if stage == "comp":
        for words in ([0, 1, 2, 3], [7, 2, 0, 9]):
            assert oracles.execute(module, words) == oracles.execute(before, words)
    return module


def names(found):
    return {(one.name or "").partition("(")[0] for one in found}


@pytest.mark.parametrize("flags", [(), ("-gVS",)], ids=["plain", "debug"])
def test_values_and_variables_that_no_effect_depends_on_go(flags):
    source = """
        uint written, counted; shared uint idle;
        uint square(uint x) { return x * x; }
        void main() {
            uint table[4], total = 0, cycle = 1;
            for (uint i = 0; i < 4; ++i) {
                table[i] = square(words[i]);
                cycle = cycle / 3 + table[0];
                total += words[i];
            }
            written = cycle; counted = counted + 1;
            words[0] = total;
        }"""
    module = cleaned(OUT + source, flags=flags)
    assert names(module.functions) == {"main"}
    assert names(module.find("OpVariable")) == {"", "i", "total"}
    assert not module.find("OpUDiv", "OpIMul")


@pytest.mark.parametrize("flags", [(), ("-gVS",)], ids=["plain", "debug"])
def test_unread_parameters_and_unused_results_go(flags):
    source = """
        uint work(uint unread, uint read, out uint ignored, out uint wanted) {
            ignored = read * 5; wanted = read + 1; words[2] += 1;
            return read / 3;
        }
        void main() { uint a, b; work(words[0] % 7, words[1], a, b); words[3] = b; }"""
    module = cleaned(OUT + source, flags=flags)
    work = module.functions[1]
    assert (names(work.parameters), work.return_type.kind) == ({"read", "wanted"}, "Void")
    assert not module.find("OpUDiv", "OpIMul", "OpUMod")


def test_a_store_stays_if_another_function_or_parameter_reads_it():
    source = """
        uint state;
        void set(uint x) { state = x; }
        void inner(inout uint x) { x += state; }
        void outer(inout uint x) { inner(x); }
        void main() {
            uint v = 1; float whole;
            set(words[0]); outer(v); modf(float(words[1]) + 0.5, whole);
            words[0] = v + uint(whole);
        }"""
    assert len(cleaned(OUT + source).functions) == 4


def test_one_variable_behind_two_parameters():
    module = cases.compute(
        "%got = OpFunctionCall %uint %f %v %v %n\nOpStore %out %got",
        variables="%v = OpVariable %local Function",
        declarations="%local = OpTypePointer Function %uint\n"
        "%F = OpTypeFunction %uint %local %local %uint",
        functions="""%f = OpFunction %uint None %F
            %p = OpFunctionParameter %local
            %q = OpFunctionParameter %local
            %x = OpFunctionParameter %uint
            %body = OpLabel
            OpStore %p %x
            %y = OpLoad %uint %q
            OpReturnValue %y
            OpFunctionEnd""",
    )
    promises.rewrite(module, "remove-dead-code")
    assert oracles.results(module, [5]) == {5: 5}


def test_a_store_stays_if_its_pointer_misstates_the_storage_class():
    declarations = "%private = OpTypePointer Private %uint\n%v = OpVariable %private Output"
    module = cases.compute("OpStore %v %n", declarations=declarations)
    spvkit.rewrite.remove_dead_code(module)
    assert module.find("OpStore")


def test_effects_stay_though_their_results_are_unused():
    source = """#extension GL_EXT_debug_printf : enable
        layout(binding = 0) volatile buffer Out { uint words[]; };
        void say(uint x) { debugPrintfEXT("%u", x); }
        void wait() { barrier(); }
        void main() { uint a = atomicAdd(words[0], 1), b = words[1]; say(3); wait(); }"""
    module = oracles.glsl(source)
    promises.rewrite(module, "remove-dead-code")
    assert names(module.functions) == {"main", "say", "wait"}
    assert len(module.find("OpAtomicIAdd")) == len(module.functions[0].find("OpLoad")) == 1


@pytest.mark.parametrize("read", ["float(gl_SampleID)", "gl_SamplePosition.x", "each"])
def test_a_read_that_turns_on_sample_shading_stays(read):
    source = f"layout(location = 0) sample in float each; void main() {{ float x = {read}; }}"
    assert len(cleaned(source, ":interface=true", "frag").find("OpLoad")) == 1


def test_the_interface_stays_unless_asked():
    source = """
        layout(binding = 0) uniform sampler2D image;
        layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
        void main() { vec4 unused = texture(image, uv); }"""
    module = cleaned(source, stage="frag")
    assert names(module.variables()) == {"image", "uv", "color"}
    assert not module.find("OpLoad")
    notes = promises.rewrite(module, "remove-dead-code:interface=true").passes[0].notes
    assert names(module.variables()) == {"color"}
    assert [note.code for note in notes] == ["dead-code", "unused-variable", "unused-variable"]


def test_an_unreachable_merge_or_continue_target_stays_as_a_stub():
    module = cases.assemble(
        """OpBranch %header
        %header = OpLabel
        %i = OpPhi %uint %n %entry %next %continue
        OpLoopMerge %merge %continue None
        OpBranch %body
        %body = OpLabel
        OpStore %out %i
        OpReturn
        %continue = OpLabel
        %next = OpIAdd %uint %i %n1
        OpBranchConditional %big %header %merge
        %merge = OpLabel
        OpStore %out %n3
        OpBranch %after
        %after = OpLabel
        OpReturn"""
    )
    promises.rewrite(module, "remove-dead-code")
    stubs = [block for block in module.functions[0].blocks if not block.is_reachable]
    assert [[one.opcode for one in block.instructions] for block in stubs] == [
        ["OpBranch"],
        ["OpUnreachable"],
    ]
    assert oracles.results(module, [4]) == {4: 4}


def test_reflection_after_the_functions_keeps_its_constants():
    module = cases.compute(
        preamble='OpExtension "SPV_KHR_non_semantic_info"\n%set = OpExtInstImport "NonSemantic.X"',
        functions="%note = OpExtInst %void %set 1 %n7",
    )
    promises.rewrite(module, "remove-dead-code")
    assert [one.constant_value for one in module.find("OpConstant")] == [7]


def test_an_unknown_instruction_is_refused():
    words = bytes(cases.compute("OpNop")).replace(b"\x00\x00\x01\x00\xfd", b"\xf0\xff\x01\x00\xfd")
    assert promises.refusal(spvkit.load(words), "remove-dead-code").code == "unknown-instruction"
