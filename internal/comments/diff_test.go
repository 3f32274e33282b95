package comments

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyRealMarkersMoveToTheMargin(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	terraform := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "terraform", args...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "CHECKPOINT_DISABLE=1"}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, string(out))
		return string(out)
	}
	write := func(module string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(module), 0o600))
	}
	write(`resource "terraform_data" "edited" { triggers_replace = "- kept\n- dropped\nEOT\n- kept too\n" }
		resource "terraform_data" "gone" { triggers_replace = "- in a deletion\nend\n" }
		resource "terraform_data" "plain" { input = "before" }`)
	terraform("apply", "-auto-approve")
	write(`resource "terraform_data" "edited" { triggers_replace = "- kept\n- gained\nEOT\n- kept too\n" }
		resource "terraform_data" "fresh" { input = { list = ["- listed\n+ plus\n", "last"], yaml = "a:\n  - nested\n~ tilde\n" } }
		resource "terraform_data" "plain" { input = "after" }`)
	diff := asDiff(terraform("plan", "-no-color"))

	for text, margin := range map[string]string{
		"- kept": " ", "- kept too": " ", "- dropped": "-", "- gained": "+", "- in a deletion": " ", "- listed": " ",
		"+ plus": " ", "- nested": " ", "~ tilde": " ", `"last",`: "+", `"before" -> "after"`: "!", `"gone" {`: "-", `"fresh" {`: "+",
	} {
		end := strings.Index(diff, text+"\n")
		require.Positive(t, end, "%s in %s", text, diff)
		line := diff[strings.LastIndexByte(diff[:end], '\n')+1:]
		assert.Equal(t, margin, line[:1], "%s in %s", text, diff)
	}
	assert.NotContains(t, diff, "following symbols")
}
