// InterpolateAtCentroid gets a loaded value.
// Right: it gets the Input variable that the value is a copy of.
float4 main(float4 c : COLOR0) : SV_Target { return EvaluateAttributeAtCentroid(c); }
