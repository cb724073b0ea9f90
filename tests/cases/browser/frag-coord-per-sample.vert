// The vertex stage for frag-coord-per-sample.frag.
#version 450
layout(location=0) sample out float v;
void main(){ v=1; gl_Position=vec4(gl_VertexIndex==1?3:-1,gl_VertexIndex==2?3:-1,0,1); }
