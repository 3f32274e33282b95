package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidateChecksTheCurrentDirectoryByDefault(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tfbot.yaml"), []byte("\nworkspace: []\n"), 0o644))
	var cmd validateCmd
	_, err := kong.Must(&cmd).Parse(nil)
	require.NoError(t, err)

	var out strings.Builder
	require.ErrorContains(t, cmd.Run(&out), "found 1 problem")
	assert.Equal(t, "tfbot.yaml:2: unknown key \"workspace\" in the file; did you mean \"workspaces\"?\n", out.String())
}
