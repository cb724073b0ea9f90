// A discard ends the loop after 11 rounds of 30 million. Only the first column is drawn.
#version 450
layout(location=0) out vec4 c;
void main(){ uint i=0; float s=0; for(;i<30000000u;i++){ if (gl_FragCoord.x<1.0 && i==2u) break; if (i>10u) discard; s+=sin(s+1); } c=vec4(1,s,0,1); }
