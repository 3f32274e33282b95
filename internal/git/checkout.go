package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tfbot/internal/run"
)

// verbatim outranks a repository's .gitattributes, so that files on disk are the bytes whose hashes were judged.
const verbatim = "* -text -eol -ident -filter -working-tree-encoding\n"

// Checkout makes dir, which must be absent or empty, a work tree of commit with its submodules. It borrows the mirror's objects
// and does not write to it. Relative submodule URLs resolve against remote.URL, and the token goes only to that host.
// env is the complete environment for git, and output, which may be nil, gets git's messages.
func Checkout(ctx context.Context, mirrorDir, commit, dir string, remote Remote, env []string, output io.Writer) error {
	if err := checkHashes(commit); err != nil {
		return err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := layOut(mirrorDir, dir); err != nil {
		return fmt.Errorf("check out %s: %w", commit, err)
	}
	git := invocation{dir: dir, output: output, env: slices.Concat(env, []string{
		"GIT_ALLOW_PROTOCOL=https:http:ssh:git", "GIT_TEMPLATE_DIR=" + templateDir(dir),
	})}
	if _, err := git.run(ctx, "init", "--quiet", "--object-format=sha1"); err != nil {
		return err
	}
	if remote.URL != "" {
		if err := remote.check(); err != nil {
			return err
		}
		if _, err := git.run(ctx, "remote", "add", "--", "origin", remote.URL); err != nil {
			return err
		}
	}
	_, err = git.run(ctx, "checkout", "--quiet", "--force", "--detach", commit, "--")
	if said(err, "reference is not a tree", "unable to read tree", "invalid reference") {
		return fmt.Errorf("commit %s: %w: %w", commit, run.ErrNotFound, err)
	}
	if err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(dir, ".gitmodules")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if git, err = remote.authorize(ctx, git); err != nil {
		return err
	}
	_, err = git.run(ctx, "submodule", "update", "--init", "--recursive", "--jobs=4")
	return err
}

// templateDir holds the files that the repository and each submodule start with.
func templateDir(dir string) string { return filepath.Join(dir, ".git", "template") }

func layOut(mirrorDir, dir string) error {
	objects, err := filepath.Abs(filepath.Join(mirrorDir, "objects"))
	if err != nil {
		return err
	}
	if present, _ := os.ReadDir(dir); len(present) > 0 {
		return fmt.Errorf("%s is not empty", dir)
	}
	for path, content := range map[string]string{
		filepath.Join(dir, ".git", "objects", "info", "alternates"): objects + "\n",
		filepath.Join(templateDir(dir), "info", "attributes"):       verbatim,
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
