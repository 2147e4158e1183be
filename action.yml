name: Forestay
description: Guard a coding agent in CI, and record what it was made of. Use it before the agent, and again after.
branding:
  icon: anchor
  color: blue

inputs:
  phase:
    description: "`before` installs the hooks and checks the lock. `after` writes the SBOM: give that step `if: always()`."
    required: true
  host:
    description: claude-code, codex or cursor.
    default: claude-code
  working-directory:
    description: Where the agent runs.
    default: .
  binary:
    description: The path of a `forestay` program. Left out, it is built from this repository with cargo.
    default: ""
  lock:
    description: "`required`, `if-present` or `off`: whether the tracked files must match forestay.lock."
    default: required
  run-record:
    description: The agent's execution file, stream-json or `codex exec --json`. Left out, it is claude-code-action's.
    default: ""
  signing-key:
    description: An Ed25519 seed as 64 hex digits, from a secret. With it, the SBOM is also signed.
    default: ""
  artifact-name:
    description: The name of the artifact.
    default: agent-sbom
  attest:
    description: "`true` hands the SBOM to actions/attest."
    default: "false"
  attest-subject:
    description: The files that the attestation is about. Left out, it is the SBOM itself.
    default: ""

outputs:
  folder:
    description: The folder with every form of the SBOM.
    value: ${{ steps.after.outputs.folder }}
  sbom:
    description: The path of the CycloneDX SBOM.
    value: ${{ steps.after.outputs.sbom }}

runs:
  using: composite
  steps:
    - name: Find or build Forestay
      id: program
      shell: bash
      env:
        INPUT_PHASE: ${{ inputs.phase }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action/locate-binary.sh"

    - name: Install the hooks, and check the lock
      if: inputs.phase == 'before'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FORESTAY: ${{ steps.program.outputs.path }}
        INPUT_HOST: ${{ inputs.host }}
        INPUT_LOCK: ${{ inputs.lock }}
      run: bash "$GITHUB_ACTION_PATH/action/before.sh"

    - name: Write the SBOM and the summary
      id: after
      if: always() && inputs.phase == 'after' && steps.program.outputs.path != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FORESTAY: ${{ steps.program.outputs.path }}
        INPUT_HOST: ${{ inputs.host }}
        INPUT_RUN_RECORD: ${{ inputs.run-record }}
        INPUT_SIGNING_KEY: ${{ inputs.signing-key }}
      run: bash "$GITHUB_ACTION_PATH/action/after.sh"

    - name: Upload the SBOM
      if: always() && steps.after.outputs.folder != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.after.outputs.folder }}
        if-no-files-found: error

    - name: Attest
      if: always() && inputs.attest == 'true' && steps.after.outputs.sbom != ''
      uses: actions/attest@v4
      with:
        subject-path: ${{ inputs.attest-subject || steps.after.outputs.sbom }}
        predicate-type: https://cyclonedx.org/bom
        predicate-path: ${{ steps.after.outputs.sbom }}
