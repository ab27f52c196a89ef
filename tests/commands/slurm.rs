//! The Slurm script, with mocks of the commands that it calls.

use std::fs;
use std::process::Command;

use crate::support::{Project, Ran, repository};

/// Each mock is a shell function, which logs its call and the variables that matter.
const MOCKS: &str = r#"
sbatch() { echo "sbatch $* $(env | grep ^SBATCH_ | sort | xargs)" >>calls; echo 42; }
scontrol() { echo "scontrol $*" >>calls; }
nvidia-smi() { echo "GPU-number-${1#--id=}"; }
ulpfuzz() { echo "ulpfuzz $* on ${ULPFUZZ_GPU_UUID-any}" >>calls; return "${STATUS-0}"; }
export -f sbatch scontrol nvidia-smi ulpfuzz
exec bash "$@"
"#;
const TASK: &str = "--task 4 run --device nvidia";

/// How the script ended, and the calls that it made.
fn script(arguments: &str, variables: &[(&str, &str)]) -> (Ran, Vec<String>) {
    let project = Project::new();
    let mut command = Command::new("bash");
    command
        .args(["-c", MOCKS, "mocks"])
        .arg(repository().join("contrib/slurm/ulpfuzz-array.sh"));
    command
        .args(arguments.split(' '))
        .current_dir(project.write("calls", "").path(""));
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .envs(variables.iter().copied());
    let ran = Ran::of(
        command
            .env("SLURM_ARRAY_JOB_ID", "42")
            .env("SLURM_ARRAY_TASK_ID", "3"),
    );
    (
        ran,
        fs::read_to_string(project.path("calls"))
            .unwrap()
            .lines()
            .map(String::from)
            .collect(),
    )
}

#[test]
fn only_the_shards_ask_for_gpus() {
    let variables = [
        ("SBATCH_ACCOUNT", "lab"),
        ("SBATCH_GRES", "gpu:1"),
        ("SBATCH_GPUS_PER_NODE", "1"),
        ("SBATCH_MEM_PER_GPU", "8G"),
        ("SBATCH_TRES_PER_TASK", "gres/gpu:1"),
        ("ULPFUZZ_MERGE_PARTITION", "small"),
    ];
    let (ran, calls) = script("4 run", &variables);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert!(
        calls[0].contains("SBATCH_GRES=gpu:1") && !calls[0].contains("--partition"),
        "{calls:?}"
    );
    assert!(
        calls[1].ends_with("--merge 4 42 SBATCH_ACCOUNT=lab")
            && calls[1].contains("--partition=small"),
        "{calls:?}"
    );
}

#[test]
fn a_shard_uses_the_gpu_that_it_was_given() {
    for (given, used) in [
        ("2", "GPU-number-2"),
        ("1,3", "GPU-number-1"),
        ("GPU-ab-cd", "GPU-ab-cd"),
        ("", "any"),
    ] {
        let (_, calls) = script(TASK, &[("CUDA_VISIBLE_DEVICES", given)]);
        assert_eq!(
            calls,
            [format!(
                "ulpfuzz run --device nvidia --shard 3/4 --corpus corpus-shard-42-3 on {used}"
            )]
        );
    }
}

#[test]
fn only_a_framework_can_use_part_of_a_gpu() {
    let given = [("CUDA_VISIBLE_DEVICES", "MIG-ab")];
    script(TASK, &given)
        .0
        .assert_refused(&["MIG-ab", "whole GPU"]);
    assert_eq!(script("--task 4 run --backend torch", &given).0.code, 0);
}

#[test]
fn a_shard_that_is_killed_is_requeued() {
    let (ran, calls) = script(TASK, &[("STATUS", "137")]);
    assert_eq!(ran.code, 2);
    assert_eq!(calls[1], "scontrol requeue 42_3");
}

#[test]
fn a_gpu_that_vulkan_does_not_see_is_not_replaced_by_another_device() {
    let project = Project::new();
    let uuid = "GPU-01234567-89ab-cdef-0123-456789abcdef";
    Ran::of(
        project
            .command("eval add i32 1 2")
            .env("ULPFUZZ_GPU_UUID", uuid),
    )
    .assert_refused(&[uuid]);
}

#[test]
fn a_uuid_is_read_as_nvidia_smi_writes_it() {
    let project = Project::new();
    let swiftshader = format!("{:032x}", u128::from_be_bytes(*b"SwiftShaderUUID\0"));
    let uuid = format!("GPU-{}-{}", &swiftshader[..8], &swiftshader[8..]);
    let mut command = project.command(&format!(
        "eval add i32 1 2 --device {}",
        crate::support::SWIFTSHADER
    ));
    let ran = Ran::of(command.env("ULPFUZZ_GPU_UUID", uuid));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
}
