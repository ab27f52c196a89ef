#!/usr/bin/env bash
# Splits one `run` or `sweep` over a Slurm job array, and merges the shards into ./corpus. Start it in the project's
# folder, which every node must see. Options for sbatch go in its own SBATCH_* variables, and the cores
# for each shard, which have none, in ULPFUZZ_CPUS. The merge asks for no GPU; if the shards' partition takes no such
# job, name another in ULPFUZZ_MERGE_PARTITION.
#
#   SBATCH_GRES=gpu:1 ULPFUZZ_CPUS=8 ulpfuzz-array.sh 16 sweep --op floor --dtype f32 --device nvidia
set -euo pipefail

readonly max_restarts=3
ulpfuzz=${ULPFUZZ:-ulpfuzz}

# Beside ./corpus, because a kernel's name is its path from the folder that holds the corpus.
shard_folder() { printf 'corpus-shard-%s-%s' "$1" "$2"; }

fail() {
    echo "ulpfuzz-array: $*" >&2
    exit 2
}

# In a subshell, without the variables that ask for GPUs, or that Slurm refuses in a job that has none.
submit_without_gpu() (
    unset "${!SBATCH_GRES@}" "${!SBATCH_GPU@}" "${!SBATCH_TRES@}" SBATCH_CPUS_PER_GPU SBATCH_MEM_PER_GPU \
        SBATCH_NTASKS_PER_GPU SBATCH_EXCLUSIVE SBATCH_ARRAY_INX ULPFUZZ_GPU_UUID
    sbatch ${ULPFUZZ_MERGE_PARTITION:+"--partition=$ULPFUZZ_MERGE_PARTITION"} "$@"
)

# How many GPUs this task can open, of those that have a kernel graphics driver.
count_render_nodes() {
    local node count=0
    for node in /dev/dri/renderD*; do
        # Slurm's limits show only when a device is opened.
        if (: <"$node") 2>/dev/null; then count=$((count + 1)); fi
    done
    echo "$count"
}

# Slurm names a task's GPUs in variables that Vulkan ignores, so every shard on a node would take the same GPU.
# Vulkan also numbers GPUs in its own way; the UUID is what it shares with CUDA.
use_given_gpu() {
    local given=${CUDA_VISIBLE_DEVICES:-${ROCR_VISIBLE_DEVICES:-${ZE_AFFINITY_MASK:-}}} uuid
    given=${given%%,*}
    case $given in
    '' | -1 | NoDevFiles) ;;
    MIG-*) fail "this task was given the MIG instance $given, which Vulkan cannot use; ask for a whole GPU" ;;
    GPU-*-*) export ULPFUZZ_GPU_UUID=$given ;;
    *)
        if uuid=$(nvidia-smi --id="$given" --query-gpu=uuid --format=csv,noheader) && [[ $uuid == GPU-* ]]; then
            export ULPFUZZ_GPU_UUID=$uuid
        elif (($(count_render_nodes) != 1)); then
            fail "cannot tell which Vulkan device is GPU $given; it takes nvidia-smi, or a task that can open" \
                "only one GPU (ConstrainDevices=yes in cgroup.conf)"
        fi
        ;;
    esac
}

submit() {
    local shards=$1 script array
    script=$(realpath -- "$0")
    mkdir -p corpus/.local/slurm
    echo '*' >corpus/.local/.gitignore
    array=$(sbatch --parsable --job-name=ulpfuzz --array="1-$shards" --requeue --signal=B:USR1@60 --open-mode=append \
        --cpus-per-task="${ULPFUZZ_CPUS:-1}" --output=corpus/.local/slurm/%A-%a.log "$script" --task "$@")
    array=${array%%;*}
    submit_without_gpu --job-name=ulpfuzz-merge --dependency="afterany:$array" \
        --output="corpus/.local/slurm/$array-merge.log" "$script" --merge "$shards" "$array"
    echo "The result will be in corpus/.local/slurm/$array-merge.log"
}

task() {
    local shards=$1 folder child status=0 cut_short=
    shift
    # A framework obeys Slurm's variables by itself.
    [[ " $* " == *" --backend"[=\ ]* ]] || use_given_gpu
    folder=$(shard_folder "$SLURM_ARRAY_JOB_ID" "$SLURM_ARRAY_TASK_ID")
    mkdir -p "$folder"
    echo '*' >"$folder/.gitignore"
    "$ulpfuzz" "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --corpus "$folder" &
    child=$!
    # Slurm sends USR1 a minute before the time limit. ulpfuzz then saves its place, and a sweep resumes from it.
    trap 'cut_short=yes; kill -TERM "$child"' USR1
    wait "$child" || status=$?
    if [[ $cut_short ]]; then wait "$child" || true; fi
    if [[ $cut_short ]] || ((status > 128)); then
        # One task's SLURM_JOB_ID is that of the whole array.
        if ((${SLURM_RESTART_COUNT:-0} < max_restarts)); then
            scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
        fi
        exit 2
    fi
    # Whether a finding is new is for the merge to say, which knows what has been accepted.
    exit $((status == 1 ? 0 : status))
}

merge() {
    local shards=$1 array=$2 folders=() index status=0
    for ((index = 1; index <= shards; index++)); do folders+=("$(shard_folder "$array" "$index")"); done
    "$ulpfuzz" merge "${folders[@]}" --corpus corpus || status=$?
    if ((status <= 1)); then rm -r -- "${folders[@]}"; fi
    "$ulpfuzz" report --corpus corpus
    exit "$status"
}

if [[ ${1-} == --task ]]; then
    task "${@:2}"
elif [[ ${1-} == --merge ]]; then
    merge "${@:2}"
elif [[ ${1-} =~ ^[1-9][0-9]*$ && ${2-} =~ ^(run|sweep)$ ]]; then
    submit "$@"
else
    echo "usage: $0 SHARDS run|sweep [OPTIONS]" >&2
    exit 2
fi
