package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"tfbot/internal/comments"
)

type formatFlag struct {
	JSON bool `name:"json" help:"Print JSON."`
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printList prints a table whose headings are the words of head, or else JSON.
func printList[T any](out io.Writer, format formatFlag, list []T, head string, cells func(T) []string) error {
	if format.JSON {
		return printJSON(out, list)
	}
	rows := [][]string{strings.Fields(head)}
	for _, item := range list {
		rows = append(rows, cells(item))
	}
	return printTable(out, rows)
}

func printTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) // it writes nothing before Flush
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(strings.NewReplacer("\n", " ", "\t", " ").Replace(comments.Printable(cell)), "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
