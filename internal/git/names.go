package git

import (
	"fmt"
	"strings"
)

const hashLength = 40

func isHash(s string) bool {
	return len(s) == hashLength && strings.Trim(s, "0123456789abcdef") == ""
}

// checkHashes keeps options, ref names and revision expressions away from git.
func checkHashes(hashes ...string) error {
	for _, hash := range hashes {
		if !isHash(hash) {
			return fmt.Errorf("%.80q is not a full git hash", hash)
		}
	}
	return nil
}

// branchRef returns a branch's full name, which git can take for neither an option nor a pattern.
func branchRef(branch string) (string, error) {
	forbidden := func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r) }
	if branch == "" || strings.ContainsFunc(branch, forbidden) || strings.Contains(branch, "..") || strings.Contains(branch, "@{") {
		return "", fmt.Errorf("%.80q is not a branch name", branch)
	}
	return "refs/heads/" + branch, nil
}
