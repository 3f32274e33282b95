package atlantis

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/go-version"

	"tfbot/internal/config"
	"tfbot/internal/run"
)

// entry is a project on its way to being a workspace.
type entry struct {
	*importer
	project project

	name, dir, workspace string
	engine, version      string
	branch               string
	approvals            int
	heldBy               []string // the keys that leave it plan-only
	inputs
	env              map[string]string
	replaced         map[string]bool // the variables that a task sets
	watch, dependsOn []string
	tasks            map[run.Task][]string
}

// hold leaves the workspace plan-only.
func (e *entry) hold(at place, why string) {
	if at.path == "" {
		at = e.project.dir.place
	}
	e.report.affect(at, why, PlanOnly, e.name)
	if !slices.Contains(e.heldBy, at.key) {
		e.heldBy = append(e.heldBy, at.key)
	}
}

func (im *importer) convert(projects []project) {
	taken := map[string]bool{}
	for _, p := range projects { // a name that was chosen goes before one that is made up
		taken[p.name.value] = true
	}
	seen := map[string]bool{}
	for _, p := range projects {
		e := &entry{
			importer: im, project: p, dir: p.dir.value, workspace: cmp.Or(p.workspace.value, "default"),
			env: map[string]string{}, replaced: map[string]bool{}, tasks: map[run.Task][]string{},
		}
		if e.name = p.name.value; e.name == "" || seen[e.name] {
			e.name = e.freeName(taken)
		}
		taken[e.name], seen[e.name] = true, true
		flow := e.workflow()
		if at, why := e.obstacle(flow); why != "" {
			im.report.affect(at, why, LeftOut, e.name)
			im.report.Omitted++
			im.omitted[e.name] = true
			continue
		}
		flow.used = true
		e.identity()
		e.gates(flow)
		e.watchFiles()
		e.follow(flow)
		e.checkVersion()
		im.entries = append(im.entries, e)
	}
}

func (e *entry) freeName(taken map[string]bool) string {
	base := cmp.Or(e.project.name.value, config.NameOf(e.dir))
	if e.workspace != "default" {
		base += "-" + e.workspace
	}
	name := base
	for i := 2; taken[name]; i++ {
		name = fmt.Sprintf("%s-%d", base, i)
	}
	return name
}

func (e *entry) workflowName() setting[string] {
	if e.project.workflow.given() {
		return e.project.workflow
	}
	return e.server.workflow
}

// workflow returns nil if neither file has the one that is named. A repository's own counts only where a project names it.
func (e *entry) workflow() *workflow {
	name := cmp.Or(e.workflowName().value, "default")
	if own := e.file.workflows[name]; own != nil && e.project.workflow.given() {
		return own
	}
	if e.server.workflows[name] == nil && name == "default" {
		return defaultWorkflow()
	}
	return e.server.workflows[name]
}

var terragrunt = regexp.MustCompile(`(?i)terragrunt`)

// obstacle says why even a plan would be wrong, if it would.
func (e *entry) obstacle(flow *workflow) (place, string) {
	const unsupported = "tfbot does not run Terragrunt; keep these with Atlantis"
	switch {
	case e.checkout.terragrunt[e.dir]:
		return e.project.dir.place, unsupported
	case flow == nil:
		return e.workflowName().place, fmt.Sprintf("the workflow %q is in no file that was read; name the server's repos.yaml with --server", e.workflowName().value)
	case slices.ContainsFunc(slices.Concat(flow.plan.steps, flow.apply.steps), func(s step) bool { return terragrunt.MatchString(active(s.command)) }):
		return flow.place, unsupported
	case !e.checkout.hasModule(e.dir):
		return e.project.dir.place, "the directory has no Terraform files"
	case config.IsGlob(e.dir):
		return e.project.dir.place, "tfbot would take the directory's name for a glob"
	}
	return place{}, ""
}

func (e *entry) identity() {
	p := e.project
	e.report.add(p.dir.place, Kept, "dir")
	e.report.add(p.workspace.place, Kept, "terraformWorkspace")
	e.report.add(e.workflowName().place, Kept, "its steps are written out for each workspace")
	if e.name == p.name.value {
		e.report.add(p.name.place, Kept, "name")
	} else {
		e.report.add(p.name.place, Changed, "renamed to "+e.name+", as names are unique over all branches")
	}
	e.engine, e.version = strings.TrimPrefix(p.distribution.value, "open"), p.version.value
	e.report.add(p.distribution.place, Kept, "engine")
}

func (e *entry) checkVersion() {
	oldest := "1.3"
	if e.engine == "tofu" {
		oldest = "1.9"
	}
	if pinned, err := version.NewVersion(e.version); err == nil && pinned.LessThan(version.Must(version.NewVersion(oldest))) {
		e.hold(e.project.version.place, "tfbot needs Terraform 1.3 or OpenTofu 1.9, and fails the plans of older ones; upgrade with Atlantis first")
	} else {
		e.report.add(e.project.version.place, Kept, "engineVersion")
	}
}

// To Atlantis, **.tf reaches into directories as **/*.tf does.
var gluedStars = regexp.MustCompile(`\*\*([^/*])`)

func (e *entry) watchFiles() {
	patterns := e.project.whenModified
	e.report.add(patterns.place, Changed, "watch, for paths outside the directory. All in the directory counts, as do the modules that it calls, but not nested workspaces")
	for _, pattern := range patterns.value {
		pattern = strings.TrimSpace(pattern)
		glob := gluedStars.ReplaceAllString(path.Join(e.dir, pattern), "**/*$1")
		inside := e.dir == "." || glob == e.dir || strings.HasPrefix(glob, e.dir+"/")
		switch {
		case strings.HasPrefix(strings.TrimPrefix(pattern, `\`), "!"):
			e.report.add(patterns.place, Unsupported, "nothing can be excluded with !, so more changes start a plan")
		case config.Escapes(glob) || strings.Contains(glob, `\`) || !doublestar.ValidatePattern(glob):
			e.report.add(patterns.place, Unsupported, "dropped "+pattern+", which is no pattern of files in the repository")
		case (!inside || path.Ext(glob) == ".md") && !slices.Contains(e.watch, glob):
			e.watch = append(e.watch, glob)
		}
	}
}
