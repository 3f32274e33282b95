package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"tfbot/internal/engine"
	"tfbot/internal/git"
)

// Writing out a large repository for each of its workspaces would take longer than their plans. So a plan hands its
// checkout on, without every file that a task has touched, and git puts those back. An apply always gets a new one.

func (s *session) sparesPath() string {
	if s.job.Spare == "" || s.job.Op != OpPlan || !datesAllWrites(s.job.Dir) {
		return ""
	}
	return filepath.Join(s.job.Spare, cacheKey(s.job.Mirror, s.job.GitHubURL, s.job.Repo))
}

// takeSpare makes the checkout from a spare one, if there is any.
func (s *session) takeSpare(ctx context.Context, env engine.Env) bool {
	spares, _ := os.ReadDir(s.sparesPath())
	for _, spare := range spares {
		if os.Rename(filepath.Join(s.sparesPath(), spare.Name()), s.workPath(repoDir)) != nil {
			continue
		}
		if git.Switch(ctx, s.workPath(repoDir), s.job.Commit, env.List()) == nil {
			return true
		}
		_ = removeTree(s.workPath(repoDir))
		break
	}
	return false
}

// spareCheckout is for when no task is left.
func (s *session) spareCheckout() {
	dir, spare := s.workPath(repoDir), filepath.Join(s.sparesPath(), rand.Text())
	if _, submodules := s.checkout[path.Join(repoDir, ".gitmodules")]; s.sparesPath() == "" || s.checkout == nil || submodules {
		return
	}
	if s.checkout.strip(s.workPath("")) == nil && os.MkdirAll(s.sparesPath(), 0o700) == nil && os.Rename(dir, spare) == nil {
		used(spare)
	}
}

var errTouched = errors.New("a task has touched what git cannot put back")

// strip removes from the checkout in work all that is not as the snapshot has it.
func (before snapshot) strip(work string) error {
	isVital := func(name string) bool { return name == repoDir || strings.HasPrefix(name+"/", repoDir+"/.git/") }
	missing := 0
	for name := range before {
		if isVital(name) {
			missing++
		}
	}
	err := filepath.WalkDir(filepath.Join(work, repoDir), func(full string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := full[len(work)+1:]
		now, err := describe(full)
		switch untouched := err == nil && now == before[name]; {
		case untouched && isVital(name):
			missing--
		case isVital(name):
			return errTouched
		case !untouched:
			if err = removeTree(full); err == nil && entry.IsDir() {
				return fs.SkipDir
			}
		}
		return err
	})
	if err == nil && missing > 0 {
		return errTouched
	}
	return err
}
