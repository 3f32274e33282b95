package web

import (
	"bytes"
	"encoding/json"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/yuin/goldmark"

	"tfbot/internal/board"
	"tfbot/internal/comments"
	"tfbot/internal/run"
)

func (p *pages) functions() template.FuncMap {
	return template.FuncMap{
		"at": p.at, "markdown": markdown, "ago": ago, "took": took, "short": run.Short, "json": indented,
		"plural": english.Plural, "counts": comments.CountsText, "join": strings.Join,
		"size":      func(n int64) string { return humanize.Bytes(uint64(n)) },
		"workspace": func(repo, name string) string { return p.at("/workspace", "repo", repo, "name", name) },
		"runBadge":  runBadge, "conditionBadge": conditionBadge, "itemBadge": itemBadge, "driftBadge": driftBadge,
	}
}

// at is the address of a path on this site, with those pairs of names and values that have a value.
func (p *pages) at(path string, pairs ...string) string {
	query := url.Values{}
	for i := 1; i < len(pairs); i += 2 {
		if pairs[i] != "" {
			query.Set(pairs[i-1], pairs[i])
		}
	}
	return (&url.URL{Path: p.base + path, RawQuery: query.Encode()}).String()
}

// markdown renders a line of the bot's own. The renderer drops any HTML in it.
func markdown(text run.Text) (template.HTML, error) {
	var out bytes.Buffer
	err := goldmark.Convert([]byte(text), &out)
	return template.HTML(strings.TrimSuffix(strings.TrimPrefix(out.String(), "<p>"), "</p>\n")), err
}

func ago(t time.Time) string {
	if time.Since(t).Abs() < time.Minute {
		return "just now"
	}
	return humanize.Time(t)
}

func took(d time.Duration) string {
	if d < time.Minute {
		return humanize.FtoaWithDigits(d.Round(100*time.Millisecond).Seconds(), 1) + " s"
	}
	return strings.NewReplacer("h", " h ", "m", " min ", "s", " s").Replace(d.Round(time.Second).String())
}

func indented(value json.RawMessage) (string, error) {
	const most = 8 << 10
	var out bytes.Buffer
	err := json.Indent(&out, value, "", "  ")
	if out.Len() > most {
		return strings.ToValidUTF8(out.String()[:most], "") + "\n… (the API has all of it)", err
	}
	return out.String(), err
}

// badge is a status in a word or two. Its tone only adds to that.
type badge struct{ Tone, Label string }

func runBadge(r board.Run) badge {
	switch {
	case r.Active && r.Error != "":
		return badge{"busy", "Stopping"}
	case r.Status == run.Planned && !r.Plan.HasChanges:
		return badge{"quiet", "No changes"}
	}
	return map[run.Status]badge{
		run.Queued: {"busy", "Queued"}, run.Planning: {"busy", "Planning"}, run.Planned: {"info", "Planned"},
		run.PlanFailed: {"bad", "Plan failed"}, run.Cancelled: {"quiet", "Cancelled"}, run.ApplyQueued: {"busy", "Queued to apply"},
		run.Applying: {"busy", "Applying"}, run.Applied: {"good", "Applied"}, run.ApplyFailed: {"bad", "Apply failed"},
		run.Interrupted: {"bad", "Interrupted"}, run.Stale: {"quiet", "Out of date"}, run.Migrated: {"good", "Migrated"}, run.Unlocked: {"good", "Unlocked"},
	}[r.Status]
}

func conditionBadge(w board.Workspace) badge {
	return map[run.Reason]badge{
		run.Succeeded: {"good", "Ready"}, run.Reconciling: {"info", "Reconciling"}, run.Deleting: {"info", "Deleting"},
		run.WaitingForOwner: {"warn", "Waiting for its owner"}, run.ReferenceNotFound: {"warn", "Waiting for an output"},
		run.Failed: {"bad", "Failed"}, board.Unknown: {"quiet", "Unknown"},
	}[w.Reason]
}

func itemBadge(item run.Item) badge {
	if item.Broken != "" && item.Status != run.ItemApplying {
		return badge{"bad", "Apply failed"}
	}
	return map[run.ItemStatus]badge{
		run.ItemPlanning: {"busy", "Planning"}, run.ItemFailed: {"bad", "Failed"}, run.ItemCancelled: {"quiet", "Cancelled"},
		run.ItemNoChanges: {"quiet", "No changes"}, run.ItemReady: {"info", "Planned"}, run.ItemWaiting: {"warn", "Waiting"},
		run.ItemAwaiting: {"warn", "Waiting"}, run.ItemApplying: {"busy", "Applying"}, run.ItemApplied: {"good", "Applied"},
		run.ItemForgotten: {"quiet", "Forgotten"}, run.ItemSkipped: {"quiet", "Not planned"},
	}[item.Status]
}

func driftBadge(d *board.Drift) badge {
	switch {
	case !d.Since.IsZero():
		return badge{"warn", "Drifted"}
	case d.Checking && d.Note == "":
		return badge{"busy", "Checking"}
	case d.Checking:
		return badge{"quiet", "Waiting"}
	}
	return map[run.Finding]badge{
		"": {"quiet", "Not checked yet"}, run.InSync: {"good", "In sync"}, run.CheckFailed: {"bad", "Check failed"}, run.Excused: {"quiet", "Skipped"},
	}[d.Finding]
}
