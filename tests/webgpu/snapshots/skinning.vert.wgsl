struct Skeleton {
  bones: array<mat4x4f>,
}

struct Camera {
  view_projection: mat4x4f,
}

struct VertexOutput {
  @location(0) world_normal: vec3f,
  @location(1) @interpolate(flat) instance: u32,
  @builtin(position) gl_Position: vec4f,
}

struct gl_PerVertex {
  gl_Position: vec4f,
  gl_PointSize: f32,
  gl_ClipDistance: array<f32, 1>,
  gl_CullDistance: array<f32, 1>,
}

@group(0) @binding(1) var<storage, read> skeleton: Skeleton;
@group(0) @binding(0) var<uniform> camera: Camera;

@vertex
fn main(
  @location(2) joints: vec2u,
  @location(3) weights: vec2f,
  @location(1) normal: vec3f,
  @builtin(instance_index) gl_InstanceIndex_in: u32,
  @location(0) position: vec3f,
) -> VertexOutput {
  let gl_InstanceIndex = i32(gl_InstanceIndex_in);
  let v1 = skeleton.bones[joints.x] * weights.x;
  let v2 = skeleton.bones[joints.y] * weights.y;
  let skin = mat4x4f(v1[0] + v2[0], v1[1] + v2[1], v1[2] + v2[2], v1[3] + v2[3]);
  var out: VertexOutput;
  out.world_normal = normalize((skin * vec4f(normal, 0.0)).xyz);
  out.instance = u32(gl_InstanceIndex);
  var v3: gl_PerVertex;
  v3.gl_Position = camera.view_projection * skin * vec4f(position, 1.0);
  out.gl_Position = v3.gl_Position;
  return out;
}
