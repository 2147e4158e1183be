#!/usr/bin/env bash
# Before the agent: installs the hooks, and checks the lock.
set -euo pipefail

case $INPUT_LOCK in
required | if-present | off) ;;
*)
  echo "::error::lock must be required, if-present or off"
  exit 2
  ;;
esac

# The commands below print names from the repository, which the runner must not parse as workflow commands.
resume_token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
echo "::stop-commands::$resume_token"
trap 'echo "::$resume_token::"' EXIT

"$FORESTAY" install -- "$INPUT_HOST"
if [ "$INPUT_LOCK" = required ] ||
  { [ "$INPUT_LOCK" = if-present ] && [ -e "$(git rev-parse --show-toplevel)/forestay.lock" ]; }; then
  "$FORESTAY" status --locked
fi
