package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"tfbot/internal/run"
)

var (
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)
	envName    = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
)

// overlay merges by key and changes neither map, as entries share those of defaults.
func overlay[K comparable, V any](base, over map[K]V) map[K]V {
	if len(over) == 0 {
		return base
	}
	merged := make(map[K]V, len(base)+len(over))
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

func (p *parser) vars(n *yaml.Node) map[string]json.RawMessage {
	vars := map[string]json.RawMessage{}
	for _, kv := range p.pairs(n, "vars") {
		vars[p.variable(kv.key)] = p.appendJSON(nil, kv.value)
	}
	return vars
}

func (p *parser) variable(key *yaml.Node) string {
	if !identifier.MatchString(key.Value) {
		p.fail(key, "%q cannot be the name of a Terraform variable", key.Value)
	}
	return key.Value
}

func (p *parser) identifier(n *yaml.Node, what string) string {
	word := p.word(n, what)
	if word != "" && !identifier.MatchString(word) {
		p.fail(n, "%s cannot be %q; use letters, digits, _ and -, and start with a letter", what, word)
		return ""
	}
	return word
}

// appendJSON converts a value without ever holding a number in a float. What YAML takes for a number and JSON
// does not (010, 0x1F, 1_000) stays the string that was typed. Keys are sorted, so that their order changes no plan.
func (p *parser) appendJSON(out []byte, n *yaml.Node) []byte {
	switch {
	case n.Kind == yaml.MappingNode:
		pairs := p.pairs(n, "vars")
		slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.key.Value, b.key.Value) })
		out = append(out, '{')
		for i, kv := range pairs {
			if i > 0 {
				out = append(out, ',')
			}
			out = p.appendJSON(append(appendString(out, kv.key.Value), ':'), kv.value)
		}
		return append(out, '}')
	case n.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = p.appendJSON(out, follow(item))
		}
		return append(out, ']')
	case isNull(n):
		return append(out, "null"...)
	case n.Tag == "!!bool":
		return strconv.AppendBool(out, strings.EqualFold(n.Value, "true"))
	case n.Style == 0 && jsonNumber.MatchString(n.Value):
		return append(out, n.Value...)
	}
	return appendString(out, n.Value)
}

func appendString(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // every string can be encoded
	return append(out, quoted...)
}

func (p *parser) env(n *yaml.Node) map[string]string {
	env := map[string]string{}
	for _, kv := range p.pairs(n, "env") {
		name := kv.key.Value
		if !envName.MatchString(name) {
			p.fail(kv.key, "%q cannot be the name of an environment variable", name)
		} else if instead := reservedEnv(name); instead != "" {
			p.fail(kv.key, "env cannot set %s; %s", name, instead)
		}
		if kv.value.Tag == "!!str" && strings.TrimSpace(kv.value.Value) == "" {
			env[name] = kv.value.Value
		} else {
			env[name] = p.text(kv.value, name)
		}
	}
	return env
}

// reservedEnv says what to do instead of setting a variable that the bot must control, and is empty for others.
func reservedEnv(name string) string {
	switch {
	case strings.HasPrefix(name, "TFBOT_"):
		return "tfbot sets the TFBOT_ variables itself, so choose another name"
	case strings.HasPrefix(name, "TF_CLI_ARGS"):
		return "use vars, varFiles or backendConfig, or replace the task with a script under tasks"
	case name == "TF_WORKSPACE":
		return "use terraformWorkspace"
	case name == "TF_DATA_DIR":
		return "remove it, as each run has a data directory of its own"
	}
	return ""
}

func taskNames() []string {
	var names []string
	for _, destroy := range []bool{false, true} {
		for _, task := range append(run.PlanTasks(), run.ApplyTasks()...) {
			names = append(names, string(task.For(destroy)))
		}
	}
	return names
}

func (p *parser) tasks(n *yaml.Node) map[run.Task]Script {
	tasks, names := map[run.Task]Script{}, taskNames()
	for _, kv := range p.pairs(n, "tasks") {
		name := kv.key.Value
		if strings.HasPrefix(name, "x-") {
			continue
		}
		if !slices.Contains(names, name) {
			p.fail(kv.key, "unknown task %q; %s", name, suggest(name, names))
		}
		tasks[run.Task(name)] = p.script(kv.value, name)
	}
	return tasks
}

func (p *parser) script(n *yaml.Node, task string) Script {
	if n.Kind != yaml.MappingNode {
		return Script{Run: p.text(n, task)}
	}
	var script Script
	bodies := 0
	p.fields(n, task, readers{
		"run":     func(n *yaml.Node) { bodies, script.Run = bodies+1, p.text(n, "run") },
		"source":  func(n *yaml.Node) { bodies, script.Source = bodies+1, p.address(n, "source") },
		"env":     func(n *yaml.Node) { script.Env = overlay(nil, p.env(n)) },
		"timeout": func(n *yaml.Node) { script.Timeout = p.duration(n) },
	})
	if bodies != 1 {
		p.fail(n, "%s needs exactly one of run and source", task)
	}
	return script
}
