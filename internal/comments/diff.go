package comments

import (
	"regexp"
	"strings"
)

// maxLegend is more than the length of the key to the symbols with which a plan begins.
const maxLegend = 1024

var (
	legend = regexp.MustCompile(`(?m)^\w+ used the selected providers to generate the following(?:.*\n){1,16}?` +
		`\w+ will perform the following actions:\n+`)
	heredocStart = regexp.MustCompile(`<<-?EOT(?: # [a-z ]+)?$`)
)

// asDiff moves a plan's markers to column 0, where GitHub colours them. It writes an update as "!", since "~" has no colour.
func asDiff(plan string) string {
	lines := strings.Split(WithoutLegend(plan), "\n")
	for i, marker := range Markers(lines) {
		if before, after, _ := strings.Cut(lines[i], marker); marker != "" {
			lines[i] = strings.Replace(marker, "~", "!", 1) + before + after
		}
	}
	return strings.Join(lines, "\n")
}

// WithoutLegend drops the key to the symbols.
func WithoutLegend(plan string) string {
	if at := legend.FindStringIndex(plan); at != nil {
		return plan[:at[0]] + plan[at[1]:]
	}
	return plan
}

// Markers returns "+", "-", "~" or "" for each line of a plan.
func Markers(lines []string) []string {
	markers := make([]string, len(lines))
	// A heredoc ends in the column where its attribute's name begins. Its markers are two columns further in and its
	// text four, which is all that tells a deleted line from an item of a YAML list.
	heredoc := -1
	for i, line := range lines {
		text := strings.TrimLeft(line, " ")
		column := len(line) - len(text)
		marked := text != "" && strings.IndexByte("+-~", text[0]) >= 0 && (len(text) == 1 || text[1] == ' ')
		switch {
		case heredoc >= 0 && column <= heredoc && strings.HasPrefix(text, "EOT"):
			heredoc = -1
			if heredocStart.MatchString(text) {
				heredoc = column
			}
		case heredoc >= 0:
			marked = marked && column == heredoc+2
		case heredocStart.MatchString(text):
			if heredoc = column; marked {
				heredoc += 2
			}
		}
		if marked {
			markers[i] = text[:1]
		}
	}
	return markers
}
