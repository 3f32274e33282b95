package main

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const maxDownload = 256 << 20

// download installs a program from a release in the layout that Terraform and OpenTofu share.
// Nothing is written unless the archive matches the release's SHA256SUMS.
func (t tool) download(ctx context.Context, platform, target string) error {
	name := filepath.Base(target)
	folder, stem := t.release+t.version+"/", name+"_"+t.version+"_"
	file := stem + platform + ".zip"

	sums, err := get(ctx, folder+stem+"SHA256SUMS")
	if err != nil {
		return err
	}
	want, listed := checksumOf(string(sums), file)
	if !listed {
		return fmt.Errorf("the release has no %s", file)
	}
	archive, err := get(ctx, folder+file)
	if err != nil {
		return err
	}
	if got := sha256.Sum256(archive); hex.EncodeToString(got[:]) != want {
		return fmt.Errorf("%s has the checksum %x, but the release lists %s", file, got, want)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	program, err := fs.ReadFile(files, name)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	// An interrupted write must not pass for an installed program.
	if err := os.WriteFile(target+".part", program, 0o755); err != nil {
		return err
	}
	return os.Rename(target+".part", target)
}

func checksumOf(sums, file string) (string, bool) {
	for line := range strings.Lines(sums) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == file {
			return fields[0], true
		}
	}
	return "", false
}

func get(ctx context.Context, address string) (_ []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", address, response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownload))
}
