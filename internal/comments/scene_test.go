package comments

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"tfbot/internal/run"
)

// scene is a View under construction.
type scene struct {
	View
	blobs map[string]string
	most  int // the longest excerpt asked for
}

func newScene() *scene {
	s := &scene{blobs: map[string]string{}}
	s.View = View{Runs: map[string]*run.Run{}, Artifacts: s, Change: &run.Change{
		Subject: run.PullSubject(1, 7), Phase: run.Open, Branch: "main",
		Head: "4f2a9c1d00000000", Before: "b81e07a500000000", Tip: "b81e07a500000000",
		Items: make([]run.Item, 0, 5000), // so that pointers to items stay good
	}}
	return s
}

func (s *scene) Excerpt(runID string, artifact run.Artifact, limit int) Excerpt {
	s.most = max(s.most, limit)
	text, found := s.blobs[artifact.Blob(runID)]
	return Excerpt{Text: text[:min(limit, len(text))], More: len(text) > limit, Missing: !found}
}

// add gives the change a workspace that adds one resource, or would.
func (s *scene) add(name string, status run.ItemStatus) (*run.Item, *run.Run) {
	n := len(s.Change.Items) + 1
	target := run.Target{State: fmt.Sprintf("state-%d", n), Name: name}
	r := &run.Run{ID: fmt.Sprintf("run-%d", n), Target: target, Status: run.Planned}
	switch status {
	case run.ItemPlanning:
		r.Status = run.Planning
	case run.ItemFailed:
		r.Status, r.Failure = run.PlanFailed, &run.Failure{
			Task: run.PlanTask, Message: "terraform plan exited with status 1", Output: failedOutput,
			Problems: []run.Problem{{Path: name + "/main.tf", Line: 12, Message: "Unsupported argument", Detail: "Not expected here."}},
		}
	case run.ItemNoChanges:
		r.Plan = &run.Plan{}
	default:
		r.Plan = &run.Plan{HasChanges: true, Counts: run.Counts{Add: 1}}
		s.setText(r, addText)
	}
	s.Runs[r.ID] = r
	s.Change.Items = append(s.Change.Items, run.Item{Target: target, Status: status, Run: r.ID})
	return &s.Change.Items[n-1], r
}

func (s *scene) setText(r *run.Run, text string) {
	s.blobs[run.PlanText.Blob(r.ID)] = text
}

func (s *scene) addDestroy(name string) (*run.Item, *run.Run) {
	item, r := s.add(name, run.ItemReady)
	item.Target.Destroy, r.Target.Destroy = true, true
	r.Plan.Counts, r.Plan.Destroyed = run.Counts{Destroy: 1}, []string{"aws_db_instance.main"}
	s.setText(r, destroyText)
	return item, r
}

func (s *scene) breakApply(item *run.Item, status run.Status, aftermath run.Aftermath) *run.Run {
	item.Broken = "apply-" + item.Run
	s.Runs[item.Broken] = &run.Run{
		ID: item.Broken, Target: item.Target, Status: status, Aftermath: &aftermath,
		Plan:    &run.Plan{HasChanges: true, Counts: run.Counts{Add: 3}},
		Failure: &run.Failure{Task: run.ApplyTask, Message: "the apply did not end", Output: "aws_s3_bucket.logs: Creating...\n"},
	}
	return s.Runs[item.Broken]
}

func toHTML(t require.TestingT, markdown string) string {
	var out bytes.Buffer
	gfm := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	require.NoError(t, gfm.Convert([]byte(markdown), &out))
	return out.String()
}

func requireInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		require.True(t, found, "%q is missing or out of order in:\n%s", part, head(text, 4000))
	}
}

const addText = `
Terraform used the selected providers to generate the following execution
plan. Resource actions are indicated with the following symbols:
  + create

Terraform will perform the following actions:

  # aws_s3_bucket.logs will be created
  + resource "aws_s3_bucket" "logs" {
      + arn    = (known after apply)
      + bucket = "acme-logs"
    }

Plan: 1 to add, 0 to change, 0 to destroy.
`

const destroyText = `  # aws_db_instance.main will be destroyed
  - resource "aws_db_instance" "main" {
      - engine = "postgres" -> null
    }

Plan: 0 to add, 0 to change, 1 to destroy.
`

const failedOutput = `Error: Unsupported argument

  on main.tf line 12, in resource "aws_s3_bucket" "logs":
  12:   buckett = "acme-logs"

An argument named "buckett" is not expected here.
`
