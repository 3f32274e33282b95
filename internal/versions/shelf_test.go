package versions

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ProtonMail/gopenpgp/v2/crypto"
	"github.com/hashicorp/go-version"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tfbot/internal/engine"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// mirror serves signed releases of one engine, each a script that prints its version.
type mirror struct {
	files     map[string][]byte
	downloads atomic.Int32
	source    Source
}

func script(v string) []byte { return []byte("#!/bin/sh\necho Terraform v" + v + "\n") }

func pack(t *testing.T, name, v string) (file string, packed []byte) {
	var out bytes.Buffer
	file = fmt.Sprintf("%s_%s_%s_%s", name, v, runtime.GOOS, runtime.GOARCH)
	if name == engine.Terraform {
		archive := zip.NewWriter(&out)
		entry, err := archive.Create(name)
		require.NoError(t, err)
		_, err = entry.Write(script(v))
		require.NoError(t, errors.Join(err, archive.Close()))
		return file + ".zip", out.Bytes()
	}
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(script(v)))}))
	_, err := archive.Write(script(v))
	require.NoError(t, errors.Join(err, archive.Close(), zipped.Close()))
	return file + ".tar.gz", out.Bytes()
}

func newMirror(t *testing.T, name string, versions ...string) *mirror {
	key, err := crypto.GenerateKey("Releases", "releases@example.com", "x25519", 0)
	require.NoError(t, err)
	ring, err := crypto.NewKeyRing(key)
	require.NoError(t, err)
	public, err := key.GetArmoredPublicKey()
	require.NoError(t, err)
	m := &mirror{files: map[string][]byte{}}
	var index, api []string
	for _, v := range versions {
		file, packed := pack(t, name, v)
		sums := name + "_" + v + "_SHA256SUMS"
		m.files[file], m.files[sums] = packed, fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(packed), file)
		signature, err := ring.SignDetached(crypto.NewPlainMessage(m.files[sums]))
		require.NoError(t, err)
		m.files[sums+".sig"], m.files[sums+".gpgsig"] = signature.GetBinary(), signature.GetBinary()
		release := fmt.Sprintf(`{"name": %q, "version": %q, "shasums": %q, "shasums_signature": %q, "builds": [{"os": %q, "arch": %q, "filename": %q, "url": %q}]}`,
			name, v, sums, sums+".sig", runtime.GOOS, runtime.GOARCH, file, "https://releases.example.com/terraform/"+v+"/"+file)
		m.files[v+"/index.json"] = []byte(release)
		index, api = append(index, fmt.Sprintf("%q: %s", v, release)), append(api, fmt.Sprintf(`{"id": %q, "files": [%q, %q, %q]}`, v, file, sums, sums+".gpgsig"))
	}
	m.files["terraform/index.json"] = []byte(`{"versions": {` + strings.Join(index, ",") + `}}`)
	m.files["api.json"] = []byte(`{"versions": [` + strings.Join(api, ",") + `]}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file := path.Base(r.URL.Path)
		switch path.Ext(file) {
		case ".json":
			w.Header().Set("Content-Type", "application/json")
		case ".zip", ".gz":
			m.downloads.Add(1)
		}
		if file == "index.json" {
			file = path.Base(path.Dir(r.URL.Path)) + "/" + file
		}
		_, _ = io.Copy(w, bytes.NewReader(m.files[file]))
	}))
	t.Cleanup(server.Close)
	if m.source = (Tofu{server.URL, public}); name == engine.Terraform {
		m.source = Terraform{server.URL + "/", public}
	}
	return m
}

func TestAReleaseIsVerifiedAndDownloadedOnce(t *testing.T) {
	for name := range Oldest {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t, name, "1.9.1", "1.10.1", "1.10.2", "1.10.3-rc1", "1.11.0", "1.11.1")
			shelf := &Shelf{Dir: t.TempDir(), Sources: map[string]Source{name: m.source}}
			var runs sync.WaitGroup
			for _, constraint := range []string{"~> 1.10.0", "~> 1.10.0", "1.10.2"} {
				runs.Go(func() {
					dir, err := shelf.Get(t.Context(), nil, name, constraint)
					assert.NoError(t, err)
					program, _ := os.ReadFile(programAt(dir, name))
					assert.Equal(t, script("1.10.2"), program)
				})
			}
			runs.Wait()
			_, err := shelf.Get(t.Context(), nil, name, ">= 1.9")
			require.NoError(t, err)
			assert.EqualValues(t, 1, m.downloads.Load(), "what is at hand goes before what is newer")

			altered, _ := pack(t, name, "1.11.0")
			_, m.files[altered] = pack(t, name, "6.6.6")
			resummed, _ := pack(t, name, "1.11.1")
			m.files[resummed], m.files[name+"_1.11.1_SHA256SUMS"] = m.files[altered], fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(m.files[altered]), resummed)
			for constraint, want := range map[string]string{"1.11.0": "(?i)checksum", "1.11.1": "(?i)signature", "1.12.0": "no such release", "< 1.3": "tfbot needs " + name} {
				_, err := shelf.Get(t.Context(), nil, name, constraint)
				assert.Regexp(t, want, err, constraint)
			}
			require.NoError(t, shelf.Prune(time.Now()))
			kept, _ := filepath.Glob(filepath.Join(shelf.Dir, "*"))
			assert.Equal(t, []string{filepath.Join(shelf.Dir, name+"1.10.2")}, kept)
			require.NoError(t, shelf.Prune(time.Now().Add(2*unusedLife)))
			assert.NoDirExists(t, kept[0])
		})
	}
}

func TestInstalledVersionsNeedNoDownload(t *testing.T) {
	env, shelf := engine.Env{"PATH": t.TempDir()}, &Shelf{Dir: t.TempDir()}
	install := func(file, v string) {
		require.NoError(t, os.WriteFile(filepath.Join(env["PATH"], file), script(v), 0o700))
	}
	install("terraform", "1.11.4")
	install("terraform1.5.7", "1.5.7")
	install("terraform1.14.0", "1.14.0")
	for constraint, want := range map[string]string{"": ".", ">= 1.5": ".", "< 1.6": "terraform1.5.7", "> 1.12": "terraform1.14.0"} {
		dir, err := shelf.Get(t.Context(), env, engine.Terraform, constraint)
		require.NoError(t, err)
		assert.Equal(t, want, filepath.Base(dir), constraint)
	}
	_, err := shelf.Get(t.Context(), env, engine.Terraform, "1.6.0")
	assert.ErrorContains(t, err, "downloads are off")
	install("terraform", "0.12.31")
	_, err = shelf.Get(t.Context(), env, engine.Terraform, "")
	assert.ErrorContains(t, err, "tfbot needs terraform 1.3.0 or newer, and the server has 0.12.31")
}

func TestAWishIsHopelessOnlyIfNoVersionGrantsIt(t *testing.T) {
	var all []*version.Version
	for i := range 3 * 7 * 5 {
		all = append(all, version.Must(version.NewVersion(fmt.Sprintf("%d.%d.%d", i/35, i/5%7, i%5))))
	}
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.StringMatching(`(|>|>=|<|<=|!=|~>) ?[01]\.[0-5](\.[0-2])?`), 1, 3).Draw(t, "constraints")
		w := wish{engine.Terraform, version.MustConstraints(version.NewConstraint(strings.Join(parts, ", ")))}
		require.Equal(t, w.newest(all) == nil, w.hopeless())
	})
}
