#!/usr/bin/env bash
# Runs after the agent, even if it failed: writes the SBOM and the job summary.
set -euo pipefail

output_directory=$(mktemp -d "$RUNNER_TEMP/forestay-sbom.XXXXXX")
options=(--host="$INPUT_HOST" --out="$output_directory")
if [ -n "$INPUT_SIGNING_KEY" ]; then
  export FORESTAY_SIGNING_KEY=$INPUT_SIGNING_KEY
  options+=(--sign)
fi

record=$INPUT_RUN_RECORD
if [ -z "$record" ] && [ "$INPUT_HOST" = claude-code ] && [ -e "$RUNNER_TEMP/claude-execution-output.json" ]; then
  record=$RUNNER_TEMP/claude-execution-output.json
fi

# A killed agent leaves a truncated run record, or none. The hook's scan at session start is still valid.
if [ -z "$record" ] || ! "$FORESTAY" sbom "${options[@]}" --run="$record"; then
  "$FORESTAY" sbom "${options[@]}" --session=latest
  echo "::warning::The SBOM was made without a run record, so nothing in it is observed."
fi

cat "$output_directory/summary.md" >>"$GITHUB_STEP_SUMMARY"
printf 'folder=%s\nsbom=%s\n' "$output_directory" "$output_directory/sbom.cdx.json" >>"$GITHUB_OUTPUT"
