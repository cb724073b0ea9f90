"""The worklist that specializes functions."""

import spvkit
from spvkit.rewrite import Variants, callee_of
from support import call_chains


def test_each_signature_gets_one_clone_and_originals_without_callers_go():
    module = spvkit.assemble(call_chains.doubling(2))
    main, outer, inner = module.functions
    [store] = inner.find("OpStore")
    inner.name = "inner"
    variants = Variants(module, budget=3)
    [first_call] = main.find("OpFunctionCall")
    first_call.set_operand(0, variants.of(outer, 0).function)
    for variant in variants:
        for number, call in enumerate(variant.function.find("OpFunctionCall")):
            call.set_operand(0, variants.of(callee_of(call), number, "for one").function)
    first = variants.of(inner, 0)
    assert first.copy_of(store).function == first.function
    names = [variant.function.name for variant in variants.finish()]
    assert names[1:] == ["inner_for_one", "inner_for_one_2"]
    assert (outer.is_live, inner.is_live, len(module.functions)) == (False, False, 4)
