package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
)

// completions returns what a shell is offered at the end of a line.
func completions(t *testing.T, line string) []string {
	t.Setenv("COMP_LINE", line)
	var out strings.Builder
	parser := newParser(t.Context(), &out)
	parser.Exit = func(code int) { assert.Zero(t, code) }
	answerShell(parser)
	return strings.Fields(out.String())
}

func TestCompletesCommandsFlagsAndChoices(t *testing.T) {
	assert.Equal(t, []string{"affected"}, completions(t, "tfbot aff"))
	assert.Equal(t, []string{"rollback"}, completions(t, "tfbot state roll"))
	assert.Equal(t, []string{"--exit-code"}, completions(t, "tfbot affected main --ex"))
	assert.ElementsMatch(t, []string{"bash", "zsh", "fish"}, completions(t, "tfbot completion "))
	assert.Empty(t, completions(t, "tfbot affected -C "), "the shell offers files")
	assert.Empty(t, completions(t, ""))
}

func TestCompletesEveryCommand(t *testing.T) {
	var want []string
	for _, command := range newParser(t.Context(), nil).Model.Children {
		if command.Type == kong.CommandNode && !command.Hidden {
			want = append(want, command.Name)
		}
	}
	assert.ElementsMatch(t, want, completions(t, "tfbot "))
}
