package workflow

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tfbot/internal/run"
)

func TestAWorkspaceThatCannotBePlannedFailsItsCheckForDrift(t *testing.T) {
	for _, over := range []bool{false, true} {
		c := &run.Change{Phase: run.Watching, Items: []run.Item{{Problems: []run.Problem{{Message: "size is not set"}}, Terms: run.Terms{Over: over}}}}
		own := &c.Items[0]
		own.Status = statusOf(own, nil)
		finding, why := findingOf(c, own, nil)
		assert.Equal(t, run.CheckFailed, finding)
		assert.Equal(t, run.Code("size is not set"), why)
	}
}
