package comments

import (
	"crypto/sha256"
	_ "embed" // for the help
	"encoding/hex"
	"slices"
	"strings"

	"tfbot/internal/run"
)

// notApplied is the status, in a notice, of a run whose apply never began.
const notApplied run.ItemStatus = "not_applied"

//go:embed templates/help.md
var help string

// NoticeMarker is in the comment for one notice, and in no other comment of the bot's.
func NoticeMarker(id string) string {
	sum := sha256.Sum256([]byte(id))
	return markerStart + "notice " + hex.EncodeToString(sum[:12]) + " -->"
}

// Notice renders a notice as a comment of its own.
func (v View) Notice(n run.Notice) Comment {
	var entries []entry
	current := map[string]run.Item{}
	if v.Change != nil && n.Kind == run.NoticePlan {
		for _, item := range v.Change.Items {
			current[item.Run] = item
		}
	}
	for _, id := range n.Runs {
		r := v.Runs[id]
		item, isCurrent := current[id]
		switch {
		case r == nil:
		case isCurrent:
			entries = append(entries, v.entry(item))
		case n.Kind == run.NoticePlan:
			entries = append(entries, pastPlan(r))
		default:
			entries = append(entries, outcome(r))
		}
	}

	p := newPage(details{View: v, outcomes: n.Kind != run.NoticePlan}, ranked(entries))
	p.Title, p.Next = sentence(n.Title), sentence(n.Next)
	if lines := fit(n.Lines, maxIntro); len(lines) > 2 {
		p.Lines = lines
	} else {
		p.Intro = lines
	}
	if n.Kind == run.NoticeHelp {
		p.Intro = append(p.Intro, run.Text(strings.TrimSpace(help)))
	}
	if n.Kind == run.NoticePlan && v.Change != nil && len(entries) > 0 && entries[0].current.Epoch == v.Change.Epoch {
		p.Footer = v.footer(entries)
	}
	marker := NoticeMarker(n.ID)
	comment := Comment{Body: marker + "\n" + p.asComment(), Marker: marker}
	comment.Shown = slices.DeleteFunc(p.shown(), func(id string) bool { return current[id].Run != id })
	return comment
}

// sentence leaves out a text that is too long for a page. Cutting it could end a code span early.
func sentence(text run.Text) run.Text {
	if len(text) > maxSentence {
		return "(This is too long to show.)"
	}
	return text
}

// pastPlan is a run that another has replaced since the notice was made.
func pastPlan(r *run.Run) entry {
	e := entry{Item: run.Item{Target: r.Target, Run: r.ID, Status: run.ItemReady}, current: r, prospect: "Out of date"}
	switch {
	case r.Status == run.PlanFailed:
		e.Status = run.ItemFailed
	case r.Plan == nil:
		e.Status = run.ItemCancelled
	case !r.Plan.HasChanges:
		e.Status = run.ItemNoChanges
	}
	return e
}

// outcome is a run as a report of its apply shows it.
func outcome(r *run.Run) entry {
	e := entry{Item: run.Item{Target: r.Target, Run: r.ID, Status: notApplied}, current: r}
	switch r.Status {
	case run.Applied:
		e.Status = run.ItemApplied
	case run.ApplyFailed, run.Interrupted:
		e.Status, e.broken = run.ItemReady, r
	case run.PlanFailed:
		e.Status = run.ItemFailed
	default:
	}
	return e
}

// lastNotice is the newest notice as paragraphs, for the checks of a subject that has no comments.
func (v View) lastNotice() []run.Text {
	if v.Last == nil || !v.onCommit() {
		return nil
	}
	paragraphs := slices.Concat([]run.Text{"**" + v.Last.Title + "**"}, v.Last.Lines, []run.Text{v.Last.Next})
	return fit(slices.DeleteFunc(paragraphs, func(text run.Text) bool { return text == "" || text == "****" }), maxIntro)
}
