// Floor division of integers. With the default `round_down = 0u` it truncates, which ulpfuzz finds.
//
//   ulpfuzz run --op floor_divide --kernel floor_divide.wgsl --set count=n,round_down=1

struct Parameters {
    count: u32,
    round_down: u32,
}

@group(0) @binding(0) var<storage, read_write> result: array<i32>;
@group(0) @binding(1) var<storage, read> a: array<i32>;
@group(0) @binding(2) var<storage, read> b: array<i32>;
@group(1) @binding(0) var<uniform> parameters: Parameters;

@compute @workgroup_size(64)
fn floor_divide(@builtin(global_invocation_id) id: vec3<u32>) {
    let i = id.x;
    if i >= min(parameters.count, arrayLength(&result)) {
        return;
    }
    let quotient = a[i] / b[i];
    let overshot = quotient * b[i] != a[i] && (a[i] < 0) != (b[i] < 0);
    result[i] = quotient - i32(overshot && parameters.round_down != 0u);
}
