struct Data {
  turns: u32,
  values: array<u32>,
}

@group(0) @binding(0) var<storage, read_write> data: Data;
var<workgroup> ring: array<u32, 8>;

var<workgroup> vote: atomic<u32>;

fn workgroup_any(is_true: bool) -> bool {
  atomicStore(&vote, 0u);
  workgroupBarrier();
  if is_true { atomicStore(&vote, 1u); }
  return workgroupUniformLoad(&vote) != 0u;
}

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_id) gl_LocalInvocationID: vec3u) {
  let lane = gl_LocalInvocationID.x;
  var turn = lane / 8u;
  var resume_at = 0u;
  loop {
    if resume_at == 0u {
      if turn >= data.turns {
        resume_at = 1u;
      } else {
        ring[lane] = data.values[lane];
      }
    }
    if !workgroup_any(resume_at == 0u) {
      break;
    }
    workgroupBarrier();
    if resume_at == 0u {
      data.values[lane] = ring[(lane + 1u) % 8u];
    }
    workgroupBarrier();
    if resume_at == 0u {
      turn++;
    }
  }
  if resume_at == 1u {
    resume_at = 0u;
  }
}
