name: gpuship
description: Checks that a package runs on your GPUs, with no GPU at hand.
branding:
  icon: cpu
  color: green

inputs:
  path:
    description: What to check, one path or pattern to a line. ** matches at any depth.
    default: dist/*.whl
  gpu:
    description: The GPUs, as in a100,h100. Without this they come from the policy, and without either the step fails.
    default: ""
  policy:
    description: The policy, if it is not the nearest gpuship.toml or pyproject.toml.
    default: ""
  arguments:
    description: More arguments for `gpuship check`, one to a line.
    default: ""
  baseline:
    description: The last release, or its saved `list --json`. A regression fails the step.
    default: ""
  sarif:
    description: A file ending in .sarif to write the findings to.
    default: ""

runs:
  using: composite
  steps:
    # Inputs go through the environment, so that the shell never reads them as commands.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_GPU: ${{ inputs.gpu }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SARIF: ${{ inputs.sarif }}
