// A literal argument chooses the texture. The result is the product of a sample of each.
[[vk::binding(0)]] Texture2D<float4> ta; [[vk::binding(1)]] Texture2D<float4> tb; [[vk::binding(2)]] SamplerState ss;
float4 tap(bool first, float2 uv) { Texture2D<float4> t; if (first) t = ta; else t = tb; return t.Sample(ss, uv); }
float4 main(float2 uv : TEXCOORD0) : SV_Target { return tap(true, uv) * tap(false, uv); }
