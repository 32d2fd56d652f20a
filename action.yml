# tests/e2e/test_action.py runs these steps in a clone. They have not been run on GitHub.
name: kubectl safelabel
description: Says what a pull request does to Kubernetes labels and selectors, and fails if it breaks something.

inputs:
  path:
    description: The folder that holds the manifests. With `render`, the folder in which the commands run.
    default: "."
  render:
    description: Commands that print the manifests, one on each line. They replace reading the folder.
    default: ""
  args:
    description: More flags, separated by spaces, such as `--fail-on not-checked`. No shell reads them.
    default: ""
  base:
    description: The revision to compare with. By default, where the pull request left its target branch.
    default: ""

# Inputs and branch names reach the scripts only through the environment, so they cannot become code.
runs:
  using: composite
  steps:
    - name: Install kubectl safelabel
      shell: bash
      run: |
        home=$RUNNER_TEMP/kubectl-safelabel
        if [[ ! -x $home/venv/bin/kubectl-safelabel ]]; then
          # pip writes beside the source, which may be inside the checkout, so it gets a copy.
          mkdir -p "$home/source"
          cp -R "$GITHUB_ACTION_PATH"/{kubectl_safelabel,pyproject.toml,setup.cfg,README.md,LICENSE} "$home/source"
          # Without -I, Python would import a venv.py or pip.py that the pull request adds.
          python3 -I -m venv "$home/venv"
          "$home/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile "$home/source"
        fi
    - name: Compare with the base
      shell: bash
      env:
        SAFELABEL_PATH: ${{ inputs.path }}
        SAFELABEL_RENDER: ${{ inputs.render }}
        SAFELABEL_ARGS: ${{ inputs.args }}
        SAFELABEL_BASE: ${{ inputs.base }}
        MERGE_QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
      run: |
        fail() { echo "::error title=kubectl safelabel::$1"; exit 1; }
        cd -- "$SAFELABEL_PATH" || fail "The input 'path' names no folder. Give it from the top of the workspace."
        git rev-parse --git-dir >/dev/null || fail "There is no Git repository here. Run actions/checkout first."

        if [[ -n $SAFELABEL_BASE ]]; then
          base=$SAFELABEL_BASE
        elif [[ $GITHUB_EVENT_NAME == pull_request ]]; then
          base=origin/$GITHUB_BASE_REF...
        elif [[ $GITHUB_EVENT_NAME == merge_group ]]; then
          base=$MERGE_QUEUE_BASE...
        else
          # Under pull_request_target, the checkout is the target branch, and every change would pass.
          fail "This event has no base. Run on pull_request or merge_group, or set the input 'base'."
        fi

        if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
          git fetch --quiet --no-tags --no-recurse-submodules --unshallow origin '+refs/heads/*:refs/remotes/origin/*' ||
            fail "The checkout is shallow, and its history cannot be fetched. Give actions/checkout 'fetch-depth: 0'."
        fi

        manifests=()
        while IFS= read -r command; do
          if [[ $command == *[![:space:]]* ]]; then manifests+=("--render=$command"); fi
        done <<<"$SAFELABEL_RENDER"
        if ((${#manifests[@]} == 0)); then manifests=(-Rf .); fi
        read -r -d '' -a flags <<<"$SAFELABEL_ARGS" || true

        "$RUNNER_TEMP/kubectl-safelabel/venv/bin/kubectl-safelabel" \
          --diff "${manifests[@]}" "--base=$base" -o github "${flags[@]}"
