package comments

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"tfbot/internal/run"
)

// everything is all that a view can put on GitHub.
func everything(v View) string {
	all := v.PlanComment().Body + fmt.Sprintf("%#v", v.Checks(v.Choose(nil)))
	for _, kind := range []run.NoticeKind{run.NoticePlan, run.NoticeApplied} {
		all += v.Notice(run.Notice{Kind: kind, Runs: slices.Sorted(maps.Keys(v.Runs))}).Body
	}
	return all
}

func TestSummaryOnlyShowsNothingThatTasksOrPoliciesWrote(t *testing.T) {
	s := newScene()
	var secrets []string
	secret := func() string {
		secrets = append(secrets, fmt.Sprintf("secret-%d.", len(secrets)))
		return secrets[len(secrets)-1]
	}
	problems := func() []run.Problem {
		return []run.Problem{{Path: "main.tf", Line: 3, Message: secret(), Detail: secret()}}
	}

	item, r := s.add("ready", run.ItemReady)
	s.setText(r, secret())
	r.Plan.Summary, r.Plan.Warnings, item.Notes = secret(), problems(), []run.Text{run.PolicyWarns + run.Code(secret()), "A note."}
	_, r = s.add("failed", run.ItemFailed)
	r.Failure = &run.Failure{Task: run.PrePlan, Message: secret(), Output: secret(), Problems: problems()}
	s.blobs[run.PlanLog.Blob(r.ID)] = secret()
	_, r = s.addDenied("denied", secret())
	s.setText(r, secret())
	_, r = s.add("applied", run.ItemApplied)
	r.Status, r.Aftermath, s.blobs[run.ApplyLog.Blob(r.ID)] = run.Applied, &run.Aftermath{Summary: secret()}, secret()
	item, _ = s.add("broken", run.ItemReady)
	r = s.breakApply(item, run.ApplyFailed, run.Aftermath{Summary: secret(), StateLock: "lock-1"})
	r.Failure.Output, s.blobs[run.ApplyLog.Blob(r.ID)] = secret(), secret()
	item, _ = s.add("locked", run.ItemReady)
	s.breakApply(item, run.ApplyFailed, run.Aftermath{StateLock: "lock-2", LockedBy: "ann"})
	s.Runs["stale"] = &run.Run{ID: "stale", Status: run.Stale, Failure: &run.Failure{Message: secret()}}

	brief := everything(s.SummaryOnly())
	full := everything(s.View)
	for _, secret := range secrets {
		assert.Contains(t, full, secret)
		assert.NotContains(t, brief, secret)
	}
	for _, kept := range []string{"A note.", "Policy has 1 warning", "Policy has 1 objection", "main.tf:3", "preplan", "`tfbot logs run-2`", "--state lock-1", "token of `ann`"} {
		assert.Contains(t, brief, kept)
	}
	assert.NotContains(t, full, "lock-2", "a person's lock is not offered for /unlock")
}

func TestSummaryOnlyListsAddressesAndStillTakesConsent(t *testing.T) {
	s := newScene()
	_, r := s.add("app", run.ItemReady)
	r.Plan.Created, r.Plan.Destroyed = []string{"a.new"}, []string{"a.gone", "a.swapped"}
	r.Plan.Others = map[run.Action][]string{run.Replace: {"a.swapped"}, run.Update: {"a.b[\"x\n```\"]"}}
	brief := s.SummaryOnly()
	comment := brief.PlanComment()
	requireInOrder(t, comment.Body, "1 to add", "````diff\n- destroy a.gone\n- replace a.swapped\n+ create a.new\n! update a.b[\"x ```\"]\n````", "`tfbot logs run-1 --plan`")
	assert.Equal(t, []string{r.ID}, comment.Shown)
	assert.Equal(t, run.ApplyButton(s.Change.Items), brief.Checks(nil)[0].Buttons[0].ID)

	for i := range 20000 {
		r.Plan.Created = append(r.Plan.Created, fmt.Sprintf("a.many[%d]", i))
	}
	body := s.SummaryOnly().PlanComment().Body
	assert.Less(t, len(body), 65535)
	requireInOrder(t, body, "- destroy a.gone", "Cut to fit", "--plan")
}
