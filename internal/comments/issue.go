package comments

import (
	"slices"

	"tfbot/internal/run"
)

// HasFinding reports whether a drift issue has news. While a check is planning, the issue keeps the last one's plan.
func HasFinding(c *run.Change) bool {
	return !c.Drift.Open() || !slices.ContainsFunc(c.Items, func(item run.Item) bool { return item.Status == run.ItemPlanning })
}

// Issue renders the issue about a workspace's drift, and lists the runs whose results it shows.
func (v View) Issue() (issue run.Issue, shown []string) {
	c := v.Change
	name, branch := run.Code(c.Drift.Name), run.Code(c.Branch)
	marker := markerStart + "drift " + c.Subject.Ref + " -->"
	issue = run.Issue{Title: "Drift in " + string(name), Marker: marker, Open: c.Drift.Open()}
	if !issue.Open {
		// This does not change with each later check, which would cost a write.
		issue.Body = marker + "\n### No drift is known\n\n" + string(name) + " matches " + string(branch) +
			" again, or is locked by a pull request, or is gone. This issue opens again if a later check finds drift."
		return issue, nil
	}
	p := v.changePage(details{View: v}, v.entries())
	p.Title = "What is live differs from " + branch
	p.Intro = []run.Text{"This plan would bring " + name + " back to the branch. To keep what is live instead, change the code in a pull request. " +
		"tfbot closes this issue when the two match."}
	p.Footer = "Checked " + run.Text(c.Drift.CheckedAt.UTC().Format("2 Jan 2006, 15:04 UTC")) + ", on " + branch + at(c.Tip)
	if link := v.Site.Change(c.Subject); link != "" {
		p.Footer += " · [Runs](" + run.Text(link) + ")"
	}
	issue.Body = marker + "\n" + p.asComment()
	return issue, p.shown()
}
