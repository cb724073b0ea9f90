// With glslc's -fhlsl-functionality1, this declares SPV_GOOGLE_hlsl_functionality1.
// Right result: dispatch enables its Vulkan extension, so the validation layer has no complaint.
[[vk::binding(2,1)]] RWStructuredBuffer<uint> o;
[numthreads(1,1,1)] void main(uint3 id: SV_DispatchThreadID){ o[id.x]=1; }
