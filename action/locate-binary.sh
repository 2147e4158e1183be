#!/usr/bin/env bash
# Locates or builds the binary for the Action's other steps.
set -euo pipefail

case $INPUT_PHASE in
before | after) ;;
*)
  echo "::error::phase must be before or after"
  exit 2
  ;;
esac

# Only the installed copy is protected from modification by the agent.
program=$HOME/.forestay/bin/forestay
if [ "$INPUT_PHASE" = after ] && [ -x "$program" ]; then
  :
elif [ -n "$INPUT_BINARY" ]; then
  program=$(cd -- "$(dirname -- "$INPUT_BINARY")" && pwd)/$(basename -- "$INPUT_BINARY")
else
  # Not in the workspace, because the repository controls its cargo configuration.
  (cd "$GITHUB_ACTION_PATH" && cargo build --release --locked -p forestay --target-dir "$RUNNER_TEMP/forestay")
  program=$RUNNER_TEMP/forestay/release/forestay
fi
"$program" --version
echo "path=$program" >>"$GITHUB_OUTPUT"
