package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"tfbot/internal/run"
	"tfbot/internal/runner"
)

// layers is how a history's workspaces depend on each other. Each needs the one before it, or none does.
type layers struct {
	ordered  bool
	lastRefs bool // the last one takes an output too, and does not just come after
}

func layersOf(seed uint64) layers {
	return layers{ordered: seed%2 == 1, lastRefs: seed%4 == 1}
}

// A workspace's output, and the value that it was given, are modelled as two more resources.
const (
	output = "out"
	taken  = "up"
)

// below lists the workspaces that one needs, nearest last. above lists those that need it, nearest first.
func (l layers) below(workspace string) []string {
	if !l.ordered {
		return nil
	}
	return workspaces[:slices.Index(workspaces, workspace)]
}

func (l layers) above(workspace string) []string {
	if !l.ordered {
		return nil
	}
	return workspaces[slices.Index(workspaces, workspace)+1:]
}

// source is the workspace whose output one takes, or empty.
func (l layers) source(workspace string) string {
	below := l.below(workspace)
	if len(below) == 0 || len(l.above(workspace)) == 0 && !l.lastRefs {
		return ""
	}
	return below[len(below)-1]
}

// valid reports whether every workspace has its backend, and all that it needs.
func (l layers) valid(content files) bool {
	for path := range content {
		workspace, _, _ := strings.Cut(path, "/")
		if slices.ContainsFunc(append(slices.Clone(l.below(workspace)), workspace), func(name string) bool { return content[name+"/main.tf"] == "" }) {
			return false
		}
	}
	return true
}

// configured adds the tfbot.yaml that goes with content. The comments let git merge changes to neighbouring entries.
func (l layers) configured(content files) files {
	if !l.ordered {
		return content
	}
	text := "workspaces:\n  - {name: idle, dir: idle}\n"
	for _, workspace := range workspaces {
		text += fmt.Sprintf("  # %[1]s\n  # %[1]s, if it is there\n", workspace)
		tie := ""
		if source, below := l.source(workspace), l.below(workspace); source != "" {
			tie = fmt.Sprintf(", refs: {%s: {workspace: %s, output: %s}}", taken, source, output)
		} else if len(below) > 0 {
			tie = fmt.Sprintf(", dependsOn: [%s]", below[len(below)-1])
		}
		if content[workspace+"/main.tf"] != "" {
			text += fmt.Sprintf("  - {name: %[1]s, dir: %[1]s%s}\n", workspace, tie)
		}
	}
	content = maps.Clone(content)
	content["tfbot.yaml"], content["idle/main.tf"] = text, rootFile("idle")
	return content
}

// declared is the infrastructure that content asks of a workspace, given the value that it takes.
func (l layers) declared(content files, workspace, value string) infrastructure {
	wanted := infrastructure{}
	if l.ordered && content[workspace+"/main.tf"] != "" {
		if wanted[output] = workspace + "0"; value != "" {
			wanted[taken] = value
		}
	}
	for path, text := range content {
		if match := resourcePattern.FindStringSubmatch(text); match != nil && strings.HasPrefix(path, workspace+"/") {
			wanted[match[1]] = match[2]
		}
	}
	return wanted
}

// estate is the infrastructure that content asks of all workspaces.
func (l layers) estate(content files) map[string]infrastructure {
	all := map[string]infrastructure{}
	for _, workspace := range workspaces {
		all[workspace] = l.declared(content, workspace, all[l.source(workspace)][output])
	}
	return all
}

func (e *engine) takenBy(job runner.Job) (value string) {
	if text := job.Taken[e.source(job.Workspace.Name)][output].Value; text != nil {
		require.NoError(e.t, json.Unmarshal(text, &value))
	}
	return value
}

func (e *engine) leaveOutput(job runner.Job, artifact run.Artifact, value string) {
	outputs := run.Outputs{}
	if value != "" {
		outputs[output] = run.Output{Value: fmt.Appendf(nil, "%q", value)}
	}
	text, err := json.Marshal(outputs)
	require.NoError(e.t, err)
	e.leave(job, artifact, string(text))
}

func (e *engine) leave(job runner.Job, artifact run.Artifact, text string) {
	path := runner.ArtifactPath(job.Dir, artifact)
	require.NoError(e.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(e.t, os.WriteFile(path, []byte(text), 0o600))
}

// planOutput says what a plan does to the output. A new value that ends in an odd digit is not known until the apply.
func (e *engine) planOutput(p *plan, result *run.Plan) {
	value := p.to[output]
	if value != p.from[output] {
		result.Changed = []string{output}
		if value != "" && value[len(value)-1]%2 == 1 {
			result.Outputs, value = run.Hashes{output: run.Unknown}, ""
		}
	}
	e.leaveOutput(p.job, run.PlannedOutputs, value)
}

// inTurn checks an apply against what its workspace needs, and what needs it.
func (j *judge) inTurn(p *plan, covering []int) {
	if source := j.source(p.workspace); source != "" && !p.job.Destroy {
		j.check(p.to[taken] == j.engine.cloud[source][output], staleValue)
	}
	later := j.above(p.workspace)
	if p.job.Destroy {
		j.check(len(later) == 0 || len(j.engine.cloud[later[0]]) == 0, undermined)
		return
	}
	// One act of consent applies nothing before, or during, what it comes after.
	alike := func(other []int) bool { return len(covering) == 1 && slices.Equal(other, covering) }
	for _, workspace := range later {
		j.check(!slices.ContainsFunc(j.updates[workspace], alike), outOfOrder)
	}
	for _, workspace := range j.below(p.workspace) {
		j.check(!j.applying[workspace] || !alike(j.applies[workspace][len(j.applies[workspace])-1]), outOfOrder)
	}
	j.updates[p.workspace] = append(j.updates[p.workspace], covering)
}
