package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping with its merge keys applied: its own keys win, then those of earlier merges.
func (p *parser) pairs(n *yaml.Node, what string) []pair {
	if n.Kind != yaml.MappingNode {
		if !isNull(n) {
			p.fail(n, "%s must be a mapping of keys to values", what)
		}
		return nil
	}
	var all, merged []pair
	for i := 0; i < len(n.Content); i += 2 {
		key, value := follow(n.Content[i]), follow(n.Content[i+1])
		switch {
		case key.Kind != yaml.ScalarNode:
			p.fail(key, "a key in %s must be a string; put quotes around a value that starts with {", what)
		case key.Tag != "!!merge":
			all = append(all, pair{key, value})
		case value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				merged = append(merged, p.pairs(follow(item), "what << merges")...)
			}
		default:
			merged = append(merged, p.pairs(value, "what << merges")...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(append(all, merged...), func(kv pair) bool {
		repeated := seen[kv.key.Value]
		seen[kv.key.Value] = true
		return repeated
	})
}

// readers has the function that takes the value of each known key.
type readers map[string]func(*yaml.Node)

// fields reads a mapping with fixed keys. The reserved ones have a meaning that this version cannot honour.
// It reports whether it knew every key: if not, one that seems to be missing may only be misspelt.
func (p *parser) fields(n *yaml.Node, what string, known readers, reserved ...string) bool {
	understood := true
	for _, kv := range p.pairs(n, what) {
		key := kv.key.Value
		switch read := known[key]; {
		case read != nil:
			read(kv.value)
		case strings.HasPrefix(key, "x-"):
		case slices.Contains(reserved, key):
			p.fail(kv.key, "%q is not supported by this version of tfbot", key)
		default:
			p.fail(kv.key, "unknown key %q in %s; %s", key, what, suggest(key, slices.Sorted(maps.Keys(known))))
			understood = false
		}
	}
	return understood
}

func (p *parser) items(n *yaml.Node, what string) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		if !isNull(n) {
			p.fail(n, "%s must be a list, with a - before each item", what)
		}
		return nil
	}
	var items []*yaml.Node
	for _, item := range n.Content {
		if item = follow(item); isNull(item) {
			p.fail(item, "%s has an empty item", what)
		} else {
			items = append(items, item)
		}
	}
	return items
}

// list reads a list of strings. One string stands for a list of it.
func (p *parser) list(n *yaml.Node, what string, read func(*yaml.Node, string) string) []string {
	if n.Kind == yaml.ScalarNode && !isNull(n) {
		return []string{read(n, what)}
	}
	var values []string
	for _, item := range p.items(n, what) {
		values = append(values, read(item, what))
	}
	return values
}

// text is a scalar exactly as it was typed. Like the readers built on it, it returns "" once it has reported a problem.
func (p *parser) text(n *yaml.Node, what string) string {
	switch {
	case isBarePlaceholder(n):
		p.fail(n, "%s must be a string; put quotes around a value that starts with {", what)
	case n.Kind != yaml.ScalarNode:
		p.fail(n, "%s must be a string", what)
	case isNull(n) || strings.TrimSpace(n.Value) == "":
		p.fail(n, "%s needs a value", what)
	case strings.ContainsRune(n.Value, 0):
		p.fail(n, "%s holds a NUL character", what)
	default:
		return n.Value
	}
	return ""
}

// isBarePlaceholder reports whether n is a placeholder with no quotes around it, which YAML takes for a mapping.
func isBarePlaceholder(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && len(n.Content) == 2 && isNull(n.Content[1]) && n.Content[1].Value == "" &&
		slices.Contains([]string{"workspace", "dir", "base"}, n.Content[0].Value)
}

// isBlank reports whether n is null or "", either of which undoes a default.
func isBlank(n *yaml.Node) bool {
	return isNull(n) || n.Kind == yaml.ScalarNode && strings.TrimSpace(n.Value) == ""
}

// word is text in which surrounding space means nothing.
func (p *parser) word(n *yaml.Node, what string) string {
	return strings.TrimSpace(p.text(n, what))
}

func (p *parser) oneOf(n *yaml.Node, what string, choices ...string) string {
	word := p.word(n, what)
	if word != "" && !slices.Contains(choices, word) {
		p.fail(n, "%s cannot be %q; %s", what, word, suggest(word, choices))
	}
	return word
}

func (p *parser) boolean(n *yaml.Node, what string) bool {
	switch strings.ToLower(strings.TrimSpace(n.Value)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		p.fail(n, "%s must be true or false", what)
	}
	return false
}

func (p *parser) duration(n *yaml.Node) time.Duration {
	d, err := time.ParseDuration(strings.ReplaceAll(n.Value, " ", ""))
	if err != nil || d <= 0 {
		p.fail(n, "timeout must be a length of time with its unit, such as 90s, 30m or 1h30m")
	}
	return d
}
