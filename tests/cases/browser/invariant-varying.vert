// WGSL has @invariant only for the position, so that of c is a reported difference.
#version 450
invariant gl_Position;
layout(location=0) invariant out vec4 c;
layout(location=0) in ivec4 a;
void main(){ gl_Position=vec4(a); c=vec4(1); }
