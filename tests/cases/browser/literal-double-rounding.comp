// It stores the bits 0x15ae43fd. This float's shortest digits, 7.038531e-26, give its neighbour
// when they are read as a double first.
#version 450
layout(binding = 0) buffer B { float y; };
void main() { y = uintBitsToFloat(0x15ae43fdu); }
