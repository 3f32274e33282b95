package atlantis

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"tfbot/internal/config"
	"tfbot/internal/run"
	"tfbot/internal/workspace"
)

// checkout answers what Atlantis would find out from the repository's files.
type checkout struct {
	tree                  workspace.Tree
	files                 map[string]run.File
	terraform, terragrunt map[string]bool // directories
}

var terraformFile = regexp.MustCompile(`\.(tf|tofu)(\.json)?$`)

func newCheckout(tree workspace.Tree) *checkout {
	c := &checkout{tree: tree, files: map[string]run.File{}, terraform: map[string]bool{}, terragrunt: map[string]bool{}}
	for _, f := range tree.Files() {
		c.files[f.Path] = f
		if terraformFile.MatchString(f.Path) {
			c.terraform[path.Dir(f.Path)] = true
		} else if strings.HasPrefix(path.Base(f.Path), "terragrunt.hcl") {
			c.terragrunt[path.Dir(f.Path)] = true
		}
	}
	return c
}

func (c *checkout) has(name string) bool {
	_, found := c.files[name]
	return found
}

// hasModule also counts a directory that is reached through a link or is in a submodule, which the loader looks into.
func (c *checkout) hasModule(dir string) bool {
	for p := dir; p != "."; p = path.Dir(p) {
		if kind := c.files[p].Kind; kind == run.Symlink || kind == run.Submodule {
			return true
		}
	}
	return c.terraform[dir]
}

// mayMention reports whether a file has that word, or cannot be seen.
func (c *checkout) mayMention(name, word string) bool {
	f := c.files[name]
	if f.Kind != run.Regular && f.Kind != run.Executable {
		return true
	}
	data, err := c.tree.Read(f)
	return err != nil || regexp.MustCompile(`\b`+regexp.QuoteMeta(word)+`\b`).Match(data)
}

// matching lists the directories of which Atlantis makes projects for a glob.
func (c *checkout) matching(glob string) []string {
	dirs := slices.AppendSeq(slices.Collect(maps.Keys(c.terraform)), maps.Keys(c.terragrunt))
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return !doublestar.MatchUnvalidated(glob, dir) })
}

// roots lists the root modules, and Terragrunt's directories.
func (c *checkout) roots() ([]string, error) {
	set, err := c.load([]byte("discover: true"))
	if err != nil {
		return nil, err
	}
	dirs := slices.Collect(maps.Keys(c.terragrunt))
	for _, w := range set.Workspaces {
		dirs = append(dirs, w.Dir)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs), nil
}

// load reads the checkout as if it had that tfbot.yaml.
func (c *checkout) load(data []byte) (*workspace.Set, error) {
	files := slices.DeleteFunc(slices.Clone(c.tree.Files()), func(f run.File) bool { return f.Path == ConfigName || f.Path == "tfbot.yml" })
	files = append(files, run.File{Path: ConfigName, Kind: run.Regular, Size: int64(len(data)), ID: fmt.Sprintf("%x", sha256.Sum256(data))})
	slices.SortFunc(files, func(a, b run.File) int { return strings.Compare(a.Path, b.Path) })
	return workspace.NewLoader().Load(configured{c.tree, files, data})
}

type configured struct {
	workspace.Tree
	files  []run.File
	config []byte
}

func (t configured) Files() []run.File { return t.files }

func (t configured) Read(f run.File) ([]byte, error) {
	if f.Path == ConfigName {
		return t.config, nil
	}
	return t.Tree.Read(f)
}

// projects has one for each directory, with globs expanded and with what Atlantis would discover.
func (im *importer) projects() ([]project, error) {
	var all []project
	listed := map[string]bool{}
	for _, p := range im.file.projects {
		dirs := []string{p.dir.value}
		if config.IsGlob(p.dir.value) {
			dirs = im.checkout.matching(p.dir.value)
			im.report.add(p.dir.place, Changed, fmt.Sprintf("an entry for each of the %d directories that %s matches now; a new one needs its own", len(dirs), p.dir.value))
		}
		for _, p.dir.value = range dirs {
			all, listed[p.dir.value] = append(all, p), true
		}
	}
	d := im.file.discovery
	if im.server.discovery.mode.given() {
		im.report.add(d.mode.place, Changed, "the server's setting wins")
		d = im.server.discovery
	}
	im.report.add(d.ignore.place, Kept, "what it matches is not discovered")
	if d.mode.value == "disabled" || d.mode.value != "enabled" && len(im.file.projects) > 0 {
		im.report.add(d.mode.place, Kept, "only the listed workspaces exist")
		return all, nil
	}
	at := place{im.Config.Path, 1, "autodiscover"}
	if d.mode.given() {
		at = d.mode.place
	}
	im.report.add(at, Changed, "an entry for each root module that there is now; add discover: true for new ones to be found")
	roots, err := im.checkout.roots()
	for _, dir := range roots {
		ignored := slices.ContainsFunc(d.ignore.value, func(glob string) bool { return doublestar.MatchUnvalidated(glob, dir) })
		if !listed[dir] && !ignored {
			all = append(all, project{dir: setting[string]{place{at.path, at.line, "dir"}, dir}})
		}
	}
	return all, err
}
