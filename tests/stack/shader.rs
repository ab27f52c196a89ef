//! Small whole shaders, for the tests of how they are launched.

use serde_json::Value;

use crate::project::Project;

pub const SUBTRACT: &str = "--op subtract --dtype i32";
pub const BUFFERS: &str = "layout(binding = 0) readonly buffer A { int a[]; };
    layout(binding = 1) readonly buffer B { int b[]; };
    layout(binding = 2) writeonly buffer D { int d[]; };";
pub const COUNT: &str = "layout(push_constant) uniform P { uint count; };";

pub struct Shader(pub Project);

impl Shader {
    /// Its workgroup has 64 invocations unless it declares another, and `i` is the invocation's
    /// index along x.
    pub fn new(declarations: &str, body: &str) -> Self {
        let shader = Self(Project::new());
        shader.rewrite(declarations, body);
        shader
    }

    /// With [`BUFFERS`] and [`COUNT`].
    pub fn counted(body: &str) -> Self {
        Self::new(&format!("{BUFFERS} {COUNT}"), body)
    }

    pub fn rewrite(&self, declarations: &str, body: &str) {
        let workgroup = match declarations.contains("local_size") {
            true => "",
            false => "layout(local_size_x = 64) in;",
        };
        let text = format!(
            "#version 450
             #extension GL_EXT_shader_explicit_arithmetic_types : enable
             #extension GL_KHR_shader_subgroup_shuffle : enable
             {workgroup} {declarations}
             void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
        );
        self.0.write("own.comp", text);
        self.0
            .tool("glslangValidator --target-env vulkan1.2 own.comp -o own.spv");
    }

    pub fn findings(&self, options: &str) -> Vec<Value> {
        let options = format!("--kernel own.spv --cases 2000 {options}");
        self.0.findings(&options)
    }

    pub fn passes(&self, options: &str) {
        assert_eq!(self.findings(options), [] as [Value; 0], "{options}");
    }

    /// Expects findings, each of which fails again when it is replayed.
    pub fn fails(&self, options: &str) -> Vec<Value> {
        let findings = self.findings(options);
        assert!(!findings.is_empty(), "{options}");
        for finding in &findings {
            assert_eq!(self.replay(finding), Some(1), "{finding}");
        }
        findings
    }

    /// Expects just one.
    pub fn fails_once(&self, options: &str) -> Value {
        let mut findings = self.fails(options);
        assert_eq!(findings.len(), 1, "{findings:?}");
        findings.remove(0)
    }

    /// The exit status.
    pub fn replay(&self, finding: &Value) -> Option<i32> {
        let command = format!("ulpfuzz replay {} --check", finding["id"]);
        self.0.execute(&command).status.code()
    }

    pub fn refuses(&self, options: &str, words: &str) {
        let command = format!("run --kernel own.spv -j1 --cases 2000 {options}");
        self.0.refuses(&command, words);
    }
}
