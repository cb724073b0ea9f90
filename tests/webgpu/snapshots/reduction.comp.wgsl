struct Data {
  total: u32,
  values: array<u32>,
}

@group(0) @binding(0) var<storage, read_write> data: Data;
var<workgroup> partial: array<u32, 8>;

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_id) gl_LocalInvocationID: vec3u) {
  let lane = gl_LocalInvocationID.x;
  var sum = 0u;
  for (var i = lane; i < arrayLength(&data.values); i += 8u) {
    sum += data.values[i];
  }
  partial[lane] = sum;
  workgroupBarrier();
  var stride = 4u;
  while stride > 0u {
    if lane < stride {
      let v1 = lane;
      partial[v1] += partial[lane + stride];
    }
    workgroupBarrier();
    stride /= 2u;
  }
  if lane == 0u {
    data.total = partial[0];
  }
}
