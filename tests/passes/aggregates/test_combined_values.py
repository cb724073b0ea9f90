"""The result of an OpSampledImage may go to an image instruction, and not into another value."""

import pytest

import spvkit
from support.hlsl_pictures import RESOURCES, assert_same_picture, hlsl
from support.repairs import repaired

SHADER = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %place %color
OpExecutionMode %main OriginUpperLeft
OpDecorate %place Location 0
OpDecorate %color Location 0
OpDecorate %texture DescriptorSet 0
OpDecorate %texture Binding 1
OpDecorate %filter DescriptorSet 0
OpDecorate %filter Binding 2
%void = OpTypeVoid
%float = OpTypeFloat 32
%uint = OpTypeInt 32 0
%two = OpConstant %uint 2
%vec2 = OpTypeVector %float 2
%vec4 = OpTypeVector %float 4
%image = OpTypeImage %float 2D 0 0 0 1 Unknown
%sampler = OpTypeSampler
%combined = OpTypeSampledImage %image
%pair = OpTypeArray %combined %two
%nothing = OpUndef %pair
%to_image = OpTypePointer UniformConstant %image
%to_sampler = OpTypePointer UniformConstant %sampler
%input = OpTypePointer Input %vec2
%output = OpTypePointer Output %vec4
%texture = OpVariable %to_image UniformConstant
%filter = OpVariable %to_sampler UniformConstant
%place = OpVariable %input Input
%color = OpVariable %output Output
%signature = OpTypeFunction %void
%combines = OpTypeFunction %combined
%main = OpFunction %void None %signature
%entry = OpLabel
%uv = OpLoad %vec2 %place
{body}
%texel = OpImageSampleImplicitLod %vec4 %used %uv
OpStore %color %texel
OpReturn
OpFunctionEnd
{functions}"""
COMBINE = """%t = OpLoad %image %texture
%s = OpLoad %sampler %filter
%made = OpSampledImage %combined %t %s
"""
EXTRACT = "\n%used = OpCompositeExtract %combined %both 1"
FUNCTION = f"""%combine = OpFunction %combined None %combines
%start = OpLabel
{COMBINE}OpReturnValue %made
OpFunctionEnd"""


@pytest.mark.parametrize(
    ("body", "functions"),
    [
        ("%used = OpFunctionCall %combined %combine", FUNCTION),
        (f"{COMBINE}%both = OpCompositeConstruct %pair %made %made{EXTRACT}", ""),
        (f"{COMBINE}%both = OpCompositeInsert %pair %made %nothing 1{EXTRACT}", ""),
    ],
    ids=["returned", "constructed", "inserted"],
)
def test_it_is_made_again_where_it_is_used(body, functions):
    module = spvkit.assemble(SHADER.format(body=body, functions=functions), env="vulkan1.1")
    assert [fault.code for fault in spvkit.check(module)] == ["pointer-operand"]
    main = "float4 main(float2 uv : TEXCOORD0) : SV_Target { return tb.Sample(ss, uv); }"
    assert_same_picture(repaired(module), hlsl(RESOURCES + main))
