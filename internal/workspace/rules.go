package workspace

import (
	"cmp"
	"path"
	"slices"
)

// IgnoresDelete reports whether removing ws, which may be of another Set, destroys nothing. s is the default branch's.
func (s *Set) IgnoresDelete(ws *Workspace) bool {
	rules := s.Config.Defaults.Rules
	if match := cmp.Or(s.WithState(ws.State.Key), s.Named(ws.Name)); match != nil {
		rules = match.Rules
	}
	forgotten := slices.ContainsFunc(s.Config.Forget, func(listed string) bool {
		return listed == ws.Name || path.Clean(listed) == ws.Name || path.Clean(listed) == ws.Dir
	})
	return rules.IgnoreDelete || ws.Rules.IgnoreDelete || ws.Rules.Branch != "" && forgotten
}
