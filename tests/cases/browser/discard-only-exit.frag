// A callee's loop has no exit but a discard, which WGSL does not count as one. Only the first row
// is drawn.
#version 450
layout(location=0) out vec4 c;
void skip(){ float t=0.0; for(;;){ t+=1.0; if (t>gl_FragCoord.x) discard; } }
void main(){ if (gl_FragCoord.y>1.0) skip(); c=vec4(1); }
