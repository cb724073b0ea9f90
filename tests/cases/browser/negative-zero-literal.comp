// It stores the bits 0x80000000, which the literal `-0f` does not give in Chromium.
#version 450
layout(binding = 0) buffer B { float y; };
void main() { y = -0.0; }
