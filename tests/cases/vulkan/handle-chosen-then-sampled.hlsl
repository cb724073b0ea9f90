// A branch chooses a texture, which is sampled after it: `night` where uv.x > 0.5, and else `day`.
[[vk::binding(0)]] Texture2D day;
[[vk::binding(1)]] Texture2D night;
[[vk::binding(2)]] SamplerState bilinear;
float4 main(float2 uv : TEXCOORD0) : SV_Target { Texture2D t; if (uv.x > 0.5) t = night; else t = day; return t.Sample(bilinear, uv); }
