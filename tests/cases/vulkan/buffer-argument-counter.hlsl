// Each RWStructuredBuffer argument comes with a counter block that has no Offset, and that nothing
// uses once the calls name their buffers. The counters go, and a[i] and b[i + 1] are doubled.
[[vk::binding(0)]] RWStructuredBuffer<uint> a; [[vk::binding(1)]] RWStructuredBuffer<uint> b;
void twice(RWStructuredBuffer<uint> x, uint i) { x[i] = x[i] * 2; }
[numthreads(8,1,1)] void main(uint3 id : SV_DispatchThreadID) { twice(a, id.x); twice(b, id.x + 1); }
