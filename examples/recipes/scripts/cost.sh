#!/usr/bin/env bash
# Puts the plan's effect on the monthly bill in the comment. The plan goes on if there is no estimate.
set -euo pipefail

if infracost diff --path "$TFBOT_PLAN_JSON" --format json --out-file "$TMPDIR/cost.json"; then
	jq --raw-output '
		def cents: (. // "0" | tonumber * 100 | round) / 100;
		"**Monthly cost:** \(.pastTotalMonthlyCost | cents) → \(.totalMonthlyCost | cents) \(.currency)"
	' "$TMPDIR/cost.json" >>"$TFBOT_SUMMARY"
else
	echo '**Monthly cost:** no estimate. The log says why.' >>"$TFBOT_SUMMARY"
fi
