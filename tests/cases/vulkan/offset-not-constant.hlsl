// A literal texel offset reaches a sample through a helper, so it is an Offset operand.
// Right: a ConstOffset, in a variant for each literal.
[[vk::binding(0)]] Texture2D<float4> ta; [[vk::binding(1)]] Texture2D<float4> tb; [[vk::binding(2)]] SamplerState ss;
float4 tap(float2 uv, int2 o) { return ta.Sample(ss, uv, o); }
float4 main(float2 uv : TEXCOORD0) : SV_Target { return tap(uv, int2(1, 0)) + tap(uv, int2(-1, 0)); }
