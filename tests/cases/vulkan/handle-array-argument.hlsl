// An array of textures is passed by value. The callee indexes the array of descriptors itself.
[[vk::binding(0)]] Texture2D<float4> all_[4]; [[vk::binding(2)]] SamplerState ss; [[vk::binding(3)]] cbuffer C { uint which; };
float4 tap(Texture2D<float4> t[4], float2 uv) { return t[which].Sample(ss, uv); }
float4 main(float2 uv : TEXCOORD0) : SV_Target { return tap(all_, uv); }
