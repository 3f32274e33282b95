package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tfbot/internal/fakegithub"
)

func TestPlanApplyMerge(t *testing.T) {
	w := newWorld(t)
	w.start(nil)
	p := w.open(files{"app/main.tf": w.cloud.backend("app") + w.cloud.thing("db", "v1")})
	assert.Contains(t, p.planned("success"), "terraform_data.db")
	p.check(applyCheck, "neutral")
	w.happened()

	p.apply()
	w.happened("create db v1")

	w.check(p.merge(fakegithub.MergeCommit), applyCheck, "success")
	w.happened("create db v1")
}
