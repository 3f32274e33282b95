package sandbox

import (
	"go/build"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSettingsThatNotEveryUserMayReadStayClosed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o755))
	for name, mode := range map[string]os.FileMode{"hosts": 0o644, "service.env": 0o640} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, mode))
		require.NoError(t, os.Chmod(filepath.Join(dir, name), mode))
	}
	require.NoError(t, os.Symlink("service.env", filepath.Join(dir, "link")))
	c := carver{closed: unshared(dir)}
	c.open(dir)
	assert.Equal(t, []grant{{path: dir, namesOnly: true}, {path: filepath.Join(dir, "hosts")}}, c.grants)
}

func TestEnteringWaitsForNoOtherPackage(t *testing.T) {
	pkg, err := build.ImportDir("enter", 0)
	require.NoError(t, err)
	assert.Subset(t, []string{"syscall", "unsafe"}, pkg.Imports)
}
