// Under sample shading, FragCoord is the sample's position in wgpu and the pixel's centre in
// Chromium. That is a reported difference.
#version 450
layout(location=0) sample in float v;
layout(location=0) out vec4 c;
void main(){ c = vec4(abs(fract(gl_FragCoord.xy)-0.5),v,1); }
