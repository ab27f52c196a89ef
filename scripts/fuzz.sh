#!/usr/bin/env bash
# Installs what is missing, builds, and fuzzes division until the first bug.
# Arguments go to `cargo fuzz run divmod`, as in: scripts/fuzz.sh -- -max_total_time=60
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh
mkdir -p .ulpfuzz

# The checked-in corpus accepts all that is known, so with it a first run would not stop.
if [[ -z ${ULPFUZZ_CORPUS:-} ]]; then
    ULPFUZZ_CORPUS=$(mktemp -d .ulpfuzz/corpus-XXXXXX)
fi
export ULPFUZZ_CORPUS

log=$(mktemp)
trap 'rm -f "$log"' EXIT
status=0
cargo fuzz run divmod "$@" 2>&1 | tee "$log" >&2 || status=$?

# A bug ends the target with a crash, so that libFuzzer keeps the input. Any other crash is a failure.
if ((status != 0)) && [[ ${ULPFUZZ_KEEP_GOING:-0} == 0 ]] && grep -qaP '^\t +ulpfuzz triage show ' "$log"; then
    cat <<END
That crash is how a target stops at a bug. The bug is above, and in $ULPFUZZ_CORPUS.
Until ulpfuzz is installed, run it as: cargo run --release -- ARGUMENTS
END
    exit 0
fi
exit "$status"
