//! A whole shader that reads the words of `src` and writes those of `dst`, for tests.

use std::process::Command;

use crate::device::{Dispatch, POISON, ShaderDevice};
use crate::spirv::{
    self, Assessment, Grid, Ideal, Interpreter, Invocation, Locations, Pipeline, Place, SourceFile,
    Stop, Undefined,
};

const SRC: u32 = 0;
const DST: u32 = 1;
const EXTENSIONS: [&str; 10] = [
    "EXT_shader_explicit_arithmetic_types",
    "KHR_memory_scope_semantics",
    "EXT_null_initializer",
    "KHR_shader_subgroup_vote",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_shuffle_relative",
    "KHR_shader_subgroup_clustered",
    "KHR_shader_subgroup_quad",
];
const BUFFERS: &str = "
    layout(binding = 0) buffer Src { uint src[]; };
    layout(binding = 1) buffer Dst { uint dst[]; };
    layout(binding = 0) buffer SrcFloats { float x[]; };
    layout(binding = 1) buffer DstFloats { float y[]; };
    #define t gl_LocalInvocationIndex
    #define lane gl_SubgroupInvocationID";

pub struct WholeShader {
    pub pipeline: Pipeline,
    locations: Locations,
    pub grid: Grid,
    pub src: Vec<u32>,
    pub dst_len: usize,
}

impl WholeShader {
    /// One workgroup, with subgroups of 4, and buffers of 8 words.
    pub fn new(local_size: &str, declarations: &str, body: &str) -> Self {
        let enable = |name| format!("#extension GL_{name} : require\n");
        let extensions = EXTENSIONS.map(enable).concat();
        let text = format!(
            "#version 450\n{extensions}layout({local_size}) in;{BUFFERS}\n{declarations}\n\
             void main() {{\n{body}\n}}"
        );
        let words = compile(&text);
        let name = "test.comp".into();
        let files = vec![SourceFile { name, text }];
        Self {
            locations: Locations::new(words.clone(), files, |name| Some(name.into())),
            pipeline: Pipeline {
                words,
                inputs: vec![SRC],
                outputs: vec![DST],
                ..Pipeline::default()
            },
            grid: Grid {
                groups: [1, 1, 1],
                subgroup_size: 4,
            },
            src: (1..=8).collect(),
            dst_len: 8,
        }
    }

    pub fn of_eight(declarations: &str, body: &str) -> Self {
        Self::new("local_size_x = 8", declarations, body)
    }

    pub fn with_floats(mut self, floats: &[f32]) -> Self {
        self.src = floats.iter().map(|float| float.to_bits()).collect();
        self
    }

    pub fn interpreter(&self) -> Interpreter {
        Interpreter::new(&self.pipeline).unwrap()
    }

    /// Asks about a run of all its invocations.
    fn run<T>(&self, ask: impl FnOnce(&Interpreter, &Invocation) -> T) -> T {
        let interpreter = self.interpreter();
        let groups: u32 = self.grid.groups.iter().product();
        let invocations = u64::from(groups) * interpreter.invocations_per_group().unwrap() as u64;
        let dst = vec![POISON; 4 * self.dst_len];
        let invocation = Invocation {
            indices: (0..invocations).collect(),
            grid: Some(self.grid),
            inputs: vec![(SRC, bytemuck::cast_slice(&self.src)), (DST, &dst)],
            push: &[],
            has_rivals: false,
        };
        ask(&interpreter, &invocation)
    }

    pub fn ideal(&self, element: usize) -> Ideal {
        self.run(|interpreter, invocation| interpreter.ideal(invocation, &[word(element)]))
    }

    /// All of `dst` on the ideal device.
    pub fn results(&self) -> Vec<u32> {
        let places: Vec<_> = (0..self.dst_len).map(word).collect();
        let ideal = self.run(|interpreter, invocation| interpreter.ideal(invocation, &places));
        let words = ideal.results.unwrap().into_iter();
        words.map(|bits| bits as u32).collect()
    }

    /// The words that an emulated device stores, if it rounds as the ideal one does.
    pub fn emulated(&self) -> Vec<u32> {
        let stored = self.run(|own, invocation| own.emulate(invocation, &mut |step| step.ideal));
        stored.iter().map(|value| value.bits as u32).collect()
    }

    /// What Vulkan says of this result for an element, with or without rearrangement.
    pub fn assess(&self, element: usize, got: u32) -> Assessment {
        self.run(|interpreter, invocation| {
            let results = [(word(element), got.into())];
            let observed = interpreter.observe(invocation, &results);
            match observed.assess() {
                unknown @ Assessment::Unknown(_) => {
                    observed.rearranged().map_or(unknown, Assessment::Permitted)
                }
                assessment => assessment,
            }
        })
    }

    /// The instructions that an experiment on an element is asked about.
    pub fn replayed(&self, element: usize) -> Vec<String> {
        self.run(|interpreter, invocation| {
            let mut names = Vec::new();
            let results = [(word(element), 0)];
            let observed = interpreter.observe(invocation, &results);
            let replayed = observed.replay(&mut |step| {
                names.push(step.instruction.to_string());
                step.ideal
            });
            assert!(replayed.is_ok());
            names
        })
    }

    /// What makes an element undefined, if anything does.
    pub fn undefined(&self, element: usize) -> Option<Undefined> {
        match self.ideal(element).results {
            Ok(_) => None,
            Err(Stop::Undefined(why)) => Some(why),
            Err(stop) => panic!("{stop:?}"),
        }
    }

    pub fn line_of(&self, why: Undefined) -> &str {
        let location = self.locations.get(why.id.unwrap());
        location.expect("it has a line").text.trim()
    }

    pub fn on_device(&self, device: &mut dyn ShaderDevice) -> Vec<u32> {
        let mut dst = vec![0u32; self.dst_len];
        let dispatch = Dispatch {
            groups: [self.grid.groups[0], 1, 1],
            keeps_outputs: false,
            push: &[],
            inputs: vec![bytemuck::cast_slice(&self.src)],
            outputs: vec![bytemuck::cast_slice_mut(&mut dst)],
        };
        device.dispatch(&self.pipeline, dispatch).unwrap();
        dst
    }
}

pub fn word(element: usize) -> Place {
    Place {
        binding: DST,
        offset: 4 * element,
        bytes: 4,
    }
}

fn compile(text: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.comp"), text).unwrap();
    let output = Command::new("glslangValidator")
        .args(["-g", "--target-env", "vulkan1.2", "test.comp"])
        .current_dir(&folder)
        .output()
        .expect("glslangValidator is installed");
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{log}\n{text}");
    spirv::words(&std::fs::read(folder.path().join("comp.spv")).unwrap()).unwrap()
}
