"""How the layout passes' time grows with the accesses, and with the length of an array."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import spvkit
from support.cases import shader
from support.layouts import PASSES
from timing import growth_cells, print_table, rewritten

_SIZES = (200, 2_000)


def report() -> None:
    heading = ("Ten times the", f"Three passes, {_SIZES[1]:,}", "Time growth", "Output growth")
    print_table(heading, _rows())


def _rows() -> Iterator[Sequence[str]]:
    shapes: dict[str, Callable[[int], spvkit.Module]] = {
        "element accesses": lambda size: _copies(size, "float", "%n %n %n1"),
        "column accesses": lambda size: _copies(size, "column", "%n %n"),
        "matrix accesses": lambda size: _copies(size, "matrix", "%n"),
        "array accesses": lambda size: _copies(size, "array", ""),
        "array length": lambda size: _copies(2, "array", "", length=size),
    }
    for name, shape in shapes.items():
        inputs = [shape(size) for size in _SIZES]
        short, long = (len(bytes(rewritten(PASSES, module))) for module in inputs)
        yield name, *growth_cells(partial(rewritten, PASSES), inputs), f"{long / short:.1f}"


def _copies(accesses: int, type: str, indices: str, length: int = 100) -> spvkit.Module:
    """Loads and stores in arrays of row-major matrices, which all three passes must change."""
    body = [
        f"""%from{n} = OpAccessChain %to_{type} %data %n0 {indices}
        %into{n} = OpAccessChain %to_{type} %data %n1 {indices}
        %value{n} = OpLoad %{type} %from{n}
        OpStore %into{n} %value{n}"""
        for n in range(accesses // 2)
    ]
    members = [
        f"OpMemberDecorate %Data {member} {decoration}"
        for member in range(2)
        for decoration in (f"Offset {member * length * 48}", "RowMajor", "MatrixStride 16")
    ]
    annotations = """
        OpDecorate %array ArrayStride 48
        OpDecorate %Data Block
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 1"""
    declarations = f"""
        %float = OpTypeFloat 32
        %column = OpTypeVector %float 3
        %matrix = OpTypeMatrix %column 2
        %length = OpConstant %uint {length}
        %array = OpTypeArray %matrix %length
        %Data = OpTypeStruct %array %array
        %to_Data = OpTypePointer StorageBuffer %Data
        %to_{type} = OpTypePointer StorageBuffer %{type}
        %data = OpVariable %to_Data StorageBuffer"""
    text = shader(
        "\n".join([*body, "OpReturn"]),
        annotations="\n".join([*members, annotations]),
        declarations=declarations,
    )
    return spvkit.assemble(text, env="vulkan1.1")
