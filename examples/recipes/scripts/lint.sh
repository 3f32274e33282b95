#!/usr/bin/env bash
# Shows what tflint finds in the comment. Errors stop the plan, and warnings do not.
set -euo pipefail

status=0
findings=$(tflint --format compact --no-color --minimum-failure-severity error 2>&1) || status=$?
if [[ -n $findings ]]; then
	echo "$findings"
	# Indented, it is a code block that nothing in it can close.
	printf '**tflint**\n\n    %s\n' "${findings//$'\n'/$'\n'    }" >>"$TFBOT_SUMMARY"
fi
exit "$status"
