package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const (
	archivePath = "v1.2.3/tofu_1.2.3_linux_amd64.zip"
	sumsPath    = "v1.2.3/tofu_1.2.3_SHA256SUMS"
)

// release is a release whose archive holds a script of the given name.
func release(t *testing.T, program string) fstest.MapFS {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	require.NoError(t, w.AddFS(fstest.MapFS{"LICENSE": {Data: []byte("terms")}, program: {Data: []byte("#!/bin/sh\necho 1.2.3\n")}}))
	require.NoError(t, w.Close())
	sums := fmt.Sprintf("%x  tofu_1.2.3_linux_amd64.zip.sig\n%x  tofu_1.2.3_linux_amd64.zip\n", sha256.Sum256(nil), sha256.Sum256(archive.Bytes()))
	return fstest.MapFS{archivePath: {Data: archive.Bytes()}, sumsPath: {Data: []byte(sums)}}
}

func served(t *testing.T, files fstest.MapFS) tool {
	t.Helper()
	server := httptest.NewServer(http.FileServerFS(files))
	t.Cleanup(server.Close)
	return tool{version: "1.2.3", release: server.URL + "/v", layout: engineLayout}
}

func TestDownloadInstallsAProgramThatRuns(t *testing.T) {
	target := filepath.Join(t.TempDir(), "tofu")
	require.NoError(t, served(t, release(t, "tofu")).download(t.Context(), "linux", "amd64", target))

	output, err := exec.CommandContext(t.Context(), target).Output()
	require.NoError(t, err)
	require.Equal(t, "1.2.3\n", string(output))
}

func TestDownloadFindsEtcdInItsTarball(t *testing.T) {
	const stem = "etcd-v1.2.3-linux-arm64"
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	w := tar.NewWriter(packed)
	require.NoError(t, w.AddFS(fstest.MapFS{stem + "/Documentation/etcd": {Data: []byte("manual")}, stem + "/etcd": {Data: []byte("server")}}))
	require.NoError(t, errors.Join(w.Close(), packed.Close()))
	etcd := served(t, fstest.MapFS{
		"v1.2.3/" + stem + ".tar.gz": {Data: archive.Bytes()},
		"v1.2.3/SHA256SUMS":          {Data: fmt.Appendf(nil, "%x  %s.tar.gz\n", sha256.Sum256(archive.Bytes()), stem)},
	})
	etcd.layout = tools["etcd"].layout

	target := filepath.Join(t.TempDir(), "etcd")
	require.NoError(t, etcd.download(t.Context(), "linux", "arm64", target))
	program, err := os.ReadFile(target)
	require.NoError(t, err)
	require.Equal(t, "server", string(program))
}

func TestDownloadWritesNothingFromABadRelease(t *testing.T) {
	altered, unsummed := release(t, "tofu"), release(t, "tofu")
	altered[archivePath].Data = append(altered[archivePath].Data, 0)
	delete(unsummed, sumsPath)

	for name, c := range map[string]struct {
		files          fstest.MapFS
		platform, want string
	}{
		"altered archive":  {altered, "linux", "but the release lists"},
		"no checksums":     {unsummed, "linux", "SHA256SUMS: 404"},
		"unknown platform": {release(t, "tofu"), "plan9", "the release has no tofu_1.2.3_plan9_amd64.zip"},
		"no program":       {release(t, "other"), "linux", "open tofu: file does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.ErrorContains(t, served(t, c.files).download(t.Context(), c.platform, "amd64", filepath.Join(dir, "tofu")), c.want)
			left, err := os.ReadDir(dir)
			require.NoError(t, err)
			require.Empty(t, left)
		})
	}
}

func TestDownloadInstallsAProgramThatHasNoArchive(t *testing.T) {
	const path, script = "v1.2.3/bin/linux/amd64/kube-apiserver", "#!/bin/sh\n"
	bare := served(t, fstest.MapFS{path: {Data: []byte(script)}, path + ".sha256": {Data: fmt.Appendf(nil, "%x", sha256.Sum256([]byte(script)))}})
	bare.layout = kubernetesLayout
	target := filepath.Join(t.TempDir(), "kube-apiserver")
	require.NoError(t, bare.download(t.Context(), "linux", "amd64", target))
	require.NoError(t, exec.CommandContext(t.Context(), target).Run())
}
