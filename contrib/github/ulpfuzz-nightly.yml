# Copy to .github/workflows/, and set the repository variables ULPFUZZ_REPOSITORY (ulpfuzz's git URL) and
# ULPFUZZ_COMMIT. For a GPU, change runs-on and ULPFUZZ_DEVICE.
name: ulpfuzz nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: ulpfuzz-nightly

env:
  # A named device that is absent fails the job, where the default would fall back to software.
  ULPFUZZ_DEVICE: lavapipe

jobs:
  nightly:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install the driver
        run: sudo apt-get update && sudo apt-get install -y libvulkan1 mesa-vulkan-drivers

      - name: Restore ulpfuzz
        id: binary
        uses: actions/cache/restore@v4
        with:
          path: ~/ulpfuzz
          key: ulpfuzz-binary-${{ runner.os }}-${{ runner.arch }}-${{ vars.ULPFUZZ_COMMIT }}

      - name: Build ulpfuzz
        if: steps.binary.outputs.cache-hit != 'true'
        env:
          REPOSITORY: ${{ vars.ULPFUZZ_REPOSITORY }}
          COMMIT: ${{ vars.ULPFUZZ_COMMIT }}
        run: |
          sudo apt-get install -y m4
          cargo install --locked --root ~/ulpfuzz ulpfuzz \
            --git "${REPOSITORY:?set the variable ULPFUZZ_REPOSITORY}" --rev "${COMMIT:?set the variable ULPFUZZ_COMMIT}"

      # Saved at once, since a night with a new finding fails the job.
      - name: Save ulpfuzz
        if: steps.binary.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/ulpfuzz
          key: ${{ steps.binary.outputs.cache-primary-key }}

      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: corpus/.local
          key: ulpfuzz-local-${{ env.ULPFUZZ_DEVICE }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ulpfuzz-local-${{ env.ULPFUZZ_DEVICE }}-

      - name: Fuzz
        run: ~/ulpfuzz/bin/ulpfuzz nightly --time 20m --out ulpfuzz-report

      - name: Save the history
        if: always()
        uses: actions/cache/save@v4
        with:
          path: corpus/.local
          key: ulpfuzz-local-${{ env.ULPFUZZ_DEVICE }}-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Summarise
        if: always() && hashFiles('ulpfuzz-report/summary.md') != ''
        run: cat ulpfuzz-report/summary.md >> "$GITHUB_STEP_SUMMARY"

      # In the morning: download it, then `ulpfuzz merge DOWNLOAD/corpus`, triage and commit.
      - name: Upload the reports and findings
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ulpfuzz
          path: |
            ulpfuzz-report
            corpus/*.toml
