# A linter before each plan, and a cost estimate after it. The server needs tflint, infracost and jq on its PATH.
defaults:
  tasks:
    preplan: $TFBOT_ROOT/scripts/lint.sh
    postplan: $TFBOT_ROOT/scripts/cost.sh
