diagnostic(off, derivative_uniformity);

struct Light {
  direction: vec3f,
  ambient: f32,
}

@group(0) @binding(0) var<uniform> light: Light;
@group(0) @binding(1) var albedo: texture_2d<f32>;
@group(0) @binding(501) var albedo_sampler: sampler;

fn lambert(surface: vec3f, ray: vec3f) -> f32 {
  return max(dot(normalize(surface), -ray), 0.0);
}

fn band(brightness: f32) -> f32 {
  var level: f32;
  if brightness > 0.9 {
    level = 1.0;
  } else if brightness > 0.5 {
    level = 0.7;
  } else if brightness > 0.2 {
    level = 0.4;
  } else {
    level = light.ambient;
  }
  return level;
}

@fragment
fn main(
  @location(1) uv: vec2f,
  @location(0) normal: vec3f,
) -> @location(0) vec4f {
  let texel = textureSample(albedo, albedo_sampler, uv);
  if texel.w < 0.5 {
    discard;
  }
  let color = vec4f(texel.xyz * band(lambert(normal, light.direction)), 1.0);
  return color;
}
