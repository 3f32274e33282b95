package run

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// repoGlob is * or OWNER/NAME, in the characters of GitHub's names and of globs.
var repoGlob = regexp.MustCompile(`^(\*|[\w.*?[\]^-]+/[\w.*?[\]^-]+)$`)

// IsRepoGlob reports whether a glob could match a repository.
func IsRepoGlob(glob string) bool {
	_, err := path.Match(glob, "")
	return err == nil && repoGlob.MatchString(glob)
}

// Matching reports whether a repository's name matches any glob. As on GitHub, case does not matter.
func Matching(globs []string) func(Repo) bool {
	return func(repo Repo) bool {
		return slices.ContainsFunc(globs, func(glob string) bool {
			matched, err := path.Match(strings.ToLower(glob), strings.ToLower(repo.FullName()))
			return glob == "*" || err == nil && matched
		})
	}
}
