"""Arrays of arrays of descriptors."""

import numpy as np
import pytest

import spvkit
from support import cases, oracles, promises, repairs, vulkan_draw, webgpu

VERTEX = """void main() {
    gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);
}"""
HEAD = """#extension GL_EXT_nonuniform_qualifier : require
layout(constant_id = 0) const int ROWS = 2;
layout(location = 0) out vec4 color;
"""
TEXTURES = [
    [webgpu.texture(np.full((1, 1, 1, 4), n, "f4"), format="rgba32float"), webgpu.sampler()]
    for n in range(6)
]


def lengths(module):
    arrays = (one.type.element for one in module.variables("UniformConstant"))
    return [(array.length, array.element.kind) for array in arrays]


def test_case():
    module = oracles.glslc((cases.FOLDER / "vulkan/descriptor-array-2d.comp").read_text())
    result = repairs.repaired(module)
    assert lengths(result) == [(6, "Image")]
    [chain] = result.find("OpAccessChain")
    assert [index.constant_value for index in chain.operand_definitions[1:]] == [5]
    promises.rewrite(module.copy(), "flatten-descriptor-arrays")
    # WebGPU gives each element a binding, whose name keeps both indices.
    [resource] = spvkit.legalize(module, "webgpu").host.resources
    assert resource.name == "grid_1_2"


@pytest.mark.parametrize(
    ("declarations", "sampled"),
    [
        ("uniform sampler2D grid[2][3];", "texture(grid[1][2], vec2(0))"),
        ("uniform sampler2D grid[ROWS][3];", "texture(grid[one][one + 1], vec2(0))"),
        ("uniform sampler2D grid[2][1][3];", "texture(grid[one][0][2], vec2(0))"),
        (
            "uniform sampler2D grid[2][3];"
            "vec4 last(sampler2D rows[2][3], int row) { return texture(rows[row][2], vec2(0)); }",
            "last(grid, one)",
        ),
        (
            "uniform sampler2D grid[2][3];"
            "vec4 last(sampler2D row[3]) { return texture(row[2], vec2(0)); }",
            "last(grid[one]) + last(grid[0]) - 2",
        ),
    ],
)
def test_rows_follow_one_another(declarations, sampled):
    main = f"void main() {{ int one = int(gl_FragCoord.x + 1); color = {sampled}; }}"
    module = oracles.glsl(f"{HEAD}layout(binding = 0) {declarations}{main}", "frag")
    result = repairs.repaired(module)
    assert len(result.find("OpFunctionCall")) == len(module.find("OpFunctionCall"))
    picture = vulkan_draw.render(oracles.glsl(VERTEX, "vert"), result, {0: tuple(TEXTURES)}, (1, 1))
    assert picture.tolist() == [[[5, 5, 5, 5]]]


def test_non_uniform_indices_stay_so_and_the_outer_length_may_be_open():
    source = f"""{HEAD}
    layout(binding = 0) buffer Cell {{ vec4 value; }} cells[][3];
    layout(location = 0) flat in int row;
    void main() {{ color = cells[nonuniformEXT(row)][1].value; }}
    """
    result = repairs.repaired(oracles.glsl(source, "frag"))
    [cells] = result.variables("StorageBuffer")
    [chain] = cells.users
    assert (cells.type.element.kind, cells.type.element.element.kind) == ("RuntimeArray", "Struct")
    assert "NonUniform" in chain.decorations
    assert "NonUniform" in chain.operand_definition(1).decorations
