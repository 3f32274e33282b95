package comments

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tfbot/internal/run"
)

func requireFits(t require.TestingT, s *scene) Comment {
	comment := s.PlanComment()
	texts := []string{comment.Body}
	for _, check := range s.Checks(s.Choose(nil)) {
		require.NotEmpty(t, check.Summary)
		texts = append(texts, check.Summary, check.Text)
	}
	for _, text := range texts {
		require.Less(t, len(text), 65000)
		require.True(t, utf8.ValidString(text))
	}
	require.Less(t, s.most, 66000)
	return comment
}

func TestAGiantPlanIsCutAndStillNamesWhatItDestroys(t *testing.T) {
	for name, text := range map[string]string{
		"many lines": strings.Repeat("  + línea ``` 日本語\n", 50000),
		"one line":   strings.Repeat("日本語", 100000),
		"backticks":  strings.Repeat("`", 200000),
		"not UTF-8":  strings.Repeat("\xff\x00", 100000),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			_, r := s.addDestroy("big")
			s.setText(r, text)
			s.add("small", run.ItemReady)
			body := requireFits(t, s).Body
			assert.Greater(t, len(body), 40000)
			requireInOrder(t, toHTML(t, body), "aws_db_instance.main", "<strong>Cut to fit.</strong>", "<code>/plan big</code>",
				"<code>tfbot logs run-1 --plan</code>", "</details>", "Plan: 1 to add", "<strong>Next:</strong>")
			assert.Equal(t, 1, strings.Count(body, "Cut to fit"))
		})
	}
}

func TestLongPlansShareTheRoomEvenly(t *testing.T) {
	s := newScene()
	for i := range 20 {
		_, r := s.add(fmt.Sprintf("w%02d", i), run.ItemReady)
		s.setText(r, strings.Repeat(fmt.Sprintf("  + line of %02d\n", i), 1000*(i+1)))
	}
	body := requireFits(t, s).Body
	assert.Greater(t, len(body), 60000)
	for i := range 20 {
		assert.InDelta(t, strings.Count(body, "line of 00"), strings.Count(body, fmt.Sprintf("line of %02d", i)), 2)
	}
}

func TestOnlyWhatHasARowCountsAsShown(t *testing.T) {
	s := newScene()
	for i := range 4999 {
		s.add(fmt.Sprintf("workspace-%04d", i), []run.ItemStatus{run.ItemReady, run.ItemNoChanges, run.ItemPlanning}[i%3])
	}
	last, _ := s.add("zz-named", run.ItemReady)
	last.Named = true
	comment := requireFits(t, s)

	var want []string
	for _, item := range s.Change.Items {
		if item.Status != run.ItemPlanning && strings.Contains(comment.Body, "`"+item.Target.Name+"`") {
			want = append(want, item.Run)
		}
	}
	assert.ElementsMatch(t, want, comment.Shown)
	assert.Contains(t, comment.Shown, last.Run)
	assert.Less(t, len(want), 3000)
	requireInOrder(t, comment.Body, "1666 workspaces | No changes", "no room to list", "no room for the details")
}

func TestARunThatItsItemDoesNotShowIsNotShown(t *testing.T) {
	for _, status := range []run.ItemStatus{run.ItemPlanning, run.ItemFailed, run.ItemCancelled, run.ItemAwaiting} {
		s := newScene()
		item, _ := s.add("app", run.ItemReady)
		item.Status = status
		comment := s.PlanComment()
		assert.Empty(t, comment.Shown, status)
		assert.NotContains(t, comment.Body, "aws_s3_bucket", status)
	}
}

func TestAnEqualPlanOfAnotherRunIsAnotherBody(t *testing.T) {
	s := newScene()
	item, r := s.add("app", run.ItemReady)
	first := s.PlanComment()
	item.Run, r.ID, s.Runs["again"] = "again", "again", r
	s.setText(r, addText)
	second := s.PlanComment()
	assert.NotContains(t, second.Body, first.Marker)
	assert.Equal(t, strings.TrimPrefix(first.Body, first.Marker), strings.TrimPrefix(second.Body, second.Marker))
}

var codeElement = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)

func TestUsersTextStaysText(t *testing.T) {
	piece := rapid.SampledFrom([]string{
		"|", `\`, "`", "```", "~~~", "\n", "\r", "\n\n", " ", "</details>", "</code>", "<!--", "**", "é", "\xff", PlanMarker, "@evil", "<evil>",
	})
	rapid.Check(t, func(t *rapid.T) {
		odd := func() string { return strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "text"), "") + "@evil" }
		s := newScene()
		s.Change.Branch, s.Change.Problems = odd(), []run.Problem{{Path: odd(), Message: odd(), Detail: odd()}}
		item, r := s.addDestroy(odd())
		item.MovedFrom, r.Options.Target, r.Plan.Warnings = odd(), []string{odd()}, []run.Problem{{Message: odd()}}
		s.setText(r, odd())
		s.breakApply(item, run.Interrupted, run.Aftermath{StateLock: odd()})
		failed, r := s.add(odd(), run.ItemFailed)
		after(failed, item)
		r.Failure = &run.Failure{Task: run.Task(odd()), Message: odd(), Output: odd()}

		comment := s.PlanComment()
		require.Equal(t, 2, strings.Count(comment.Body, markerStart))
		page := codeElement.ReplaceAllString(toHTML(t, strings.TrimPrefix(comment.Body, comment.Marker)), "")
		require.NotContains(t, page, "evil")
		require.NotContains(t, page, "<!--")
		require.Equal(t, 3, strings.Count(page, "</details>"))
		require.Equal(t, 6, strings.Count(page, "</td>"))
		require.Contains(t, page, "<strong>Apply interrupted</strong></td>")
		require.Contains(t, page, "<strong>Next:</strong>")
	})
}

func TestEveryPartAtItsLargestStillFits(t *testing.T) {
	counts := []int{1, 30}
	if !testing.Short() {
		counts = append(counts, 9, 90, 400)
	}
	for _, count := range counts {
		s := newScene()
		long := strings.Repeat("語`<&", 30000)
		s.Change.Problems = []run.Problem{{Path: "tfbot.yaml", Message: long, Detail: long}}
		notice := run.Notice{Kind: run.NoticePlan, Title: run.Text(long), Next: run.Text(long[:3996])}
		for i := range count {
			item, r := s.addDestroy(fmt.Sprint(i, long[:1200]))
			item.Notes, item.Cautions = []run.Text{run.Code(item.Target.Name)}, []run.Text{run.Code(item.Target.Name), run.Text(long[:9000])}
			r.Plan.Summary, r.Plan.Destroyed = long[:9000], strings.Split(strings.Repeat("aws_instance.web ", 500), " ")
			s.setText(r, long)
			item.After = []string{fmt.Sprint("state-", i/2)}
			s.breakApply(item, run.ApplyFailed, run.Aftermath{}).Failure.Output = long[:9000]
			notice.Runs, notice.Lines = append(notice.Runs, r.ID), append(notice.Lines, item.Notes...)
		}
		assert.NotEmpty(t, requireFits(t, s).Shown)
		assert.Less(t, len(s.Notice(notice).Body), 65000)
		s.Change.Subject, s.Last = run.CommitSubject(1, "abc"), &notice
		requireFits(t, s)
	}
}

func TestAScriptsSummaryCannotHideWhatFollows(t *testing.T) {
	for summary, want := range map[string]string{
		"```\nopen":           "open\n</code></pre>\n</blockquote>",
		"<!-- open":           "&lt;!-- open",
		"<details>\n\nopen":   "&lt;details&gt;",
		"</blockquote><b>":    "&lt;/blockquote&gt;",
		`<a href="x>y</a>`:    "&lt;a href",
		"<b>fine</b> *too*":   "<b>fine</b> <em>too</em>",
		"| a |\n|---|\n| 1 |": "<td>1</td>",
	} {
		s := newScene()
		_, first := s.add("a", run.ItemReady)
		_, second := s.add("b", run.ItemReady)
		first.Plan.Summary, second.Plan.Summary = summary, "**second**"
		requireInOrder(t, toHTML(t, s.PlanComment().Body), "<strong>Next:</strong>", want, "<strong>second</strong>")
	}
}

func TestTheCommentSaysWhatAPersonMustKnow(t *testing.T) {
	type edit func(*scene, *run.Item, *run.Run)
	for want, change := range map[string]edit{
		"held by #4, so this plan may undo that work": func(_ *scene, i *run.Item, _ *run.Run) { i.Holder = "#4" },
		"Was `old`":               func(_ *scene, i *run.Item, _ *run.Run) { i.MovedFrom = "old" },
		"because it is on trial.": func(_ *scene, i *run.Item, _ *run.Run) { i.PlanOnly = "it is on trial" },
		"Merging does not":        func(_ *scene, i *run.Item, _ *run.Run) { i.Manual = "By comment." },
		"It waits for #4.":        func(_ *scene, i *run.Item, _ *run.Run) { i.Status, i.Waiting = run.ItemWaiting, "waits for #4" },
		"Targeted at `a.b`":       func(_ *scene, _ *run.Item, r *run.Run) { r.Options.Target = []string{"a.b"} },
		"(refresh only)":          func(_ *scene, _ *run.Item, r *run.Run) { r.Options.RefreshOnly = true },
		"`--replace` for `a`":     func(_ *scene, _ *run.Item, r *run.Run) { r.Options.Replace = []string{"a"} },
		"Warning: `Old`":          func(_ *scene, _ *run.Item, r *run.Run) { r.Plan.Warnings = []run.Problem{{Message: "Old"}} },
		"1 output to update":      func(_ *scene, _ *run.Item, r *run.Run) { r.Plan.Counts = run.Counts{Outputs: 1} },
		"not stored any more":     func(s *scene, _ *run.Item, _ *run.Run) { clear(s.blobs) },
		"the way back":            func(s *scene, _ *run.Item, _ *run.Run) { s.Change.Phase = run.Closed },
		"A draft is not":          func(s *scene, _ *run.Item, _ *run.Run) { s.Change.Draft = true },
		"`/plan` to plan it":      func(s *scene, _ *run.Item, _ *run.Run) { s.Change.Items, s.Change.Pause = nil, run.PausedDraft },
		"fork is not run":         func(s *scene, _ *run.Item, _ *run.Run) { s.Change.Items, s.Change.Pause = nil, run.PausedFork },
		"is affected now":         func(s *scene, _ *run.Item, _ *run.Run) { s.Change.Items = nil },
		"under `forget`":          func(_ *scene, i *run.Item, _ *run.Run) { i.Status, i.Target.Destroy = run.ItemFailed, true },
		"tfbot saved it": func(s *scene, i *run.Item, _ *run.Run) {
			s.breakApply(i, run.ApplyFailed, run.Aftermath{StateRescued: true})
		},
		"- name: to-be-pasted": func(_ *scene, i *run.Item, _ *run.Run) {
			i.Status, i.Run, i.Problems = run.ItemFailed, "", []run.Problem{{Message: "Unset", Detail: "- name: to-be-pasted"}}
		},
	} {
		s := newScene()
		item, r := s.add("app", run.ItemReady)
		change(s, item, r)
		assert.Contains(t, s.PlanComment().Body, want)
	}
}

func TestANoticeShowsOnlyPlansThatAreStillCurrent(t *testing.T) {
	s := newScene()
	_, current := s.add("app", run.ItemReady)
	item, replaced := s.add("dns", run.ItemReady)
	item.Run = "newer"
	notice := run.Notice{ID: "n", Kind: run.NoticePlan, Title: "Changed", Runs: []string{current.ID, replaced.ID, "lost"}}
	comment := s.Notice(notice)
	assert.Equal(t, []string{current.ID}, comment.Shown)
	requireInOrder(t, comment.Body, NoticeMarker("n"), "Changed", "Out of date", "aws_s3_bucket.logs")

	notice.Kind = run.NoticeApplied
	assert.Empty(t, s.Notice(notice).Shown)
}
