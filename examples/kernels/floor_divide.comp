// Floor division in the shape of a tensor library's elementwise shader: a length and strides in push constants,
// a specialization constant for the workgroup's size, and two elements for each invocation.
//
//   ulpfuzz run --op floor_divide --kernel floor_divide.comp --set count=n,stride_a=1,stride_b=1 --group-elements 512
#version 450

layout(local_size_x = 256, local_size_x_id = 0) in;
layout(constant_id = 1) const bool ROUND_DOWN = true;

layout(push_constant) uniform Parameters {
  uint count;
  uint stride_a;
  uint stride_b;
  uint offset;
} p;

layout(binding = 0) readonly buffer A { float data_a[]; };
layout(binding = 1) readonly buffer B { float data_b[]; };
layout(binding = 2) writeonly buffer D { float data_d[]; };

void main() {
  uint index = gl_WorkGroupID.x * gl_WorkGroupSize.x * 2 + gl_LocalInvocationID.x;
  for (uint turn = 0; turn < 2 && index < p.count; turn++, index += gl_WorkGroupSize.x) {
    float quotient = data_a[p.offset + index * p.stride_a] / data_b[index * p.stride_b];
    data_d[index] = ROUND_DOWN ? floor(quotient) : trunc(quotient);
  }
}
