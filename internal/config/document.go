package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

const (
	maxWeight  = 32 << 20 // roughly the bytes that a file may take up with its aliases expanded
	nodeWeight = 16
)

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// document returns the file's one document, or nil if it is empty or cannot safely be walked.
func (p *parser) document(data []byte) *yaml.Node {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		p.failAt(0, "the file is not text: %v", err)
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			p.syntaxError(err, text)
			return nil
		}
		switch content := doc.Content[0]; {
		case isNull(content):
		case root == nil:
			root = content
		default:
			p.fail(&doc, "a second YAML document starts here; remove the --- and join them")
		}
	}
	if root == nil {
		return nil
	}
	if p.weigh(root) > maxWeight {
		p.fail(root, "aliases refer to themselves or expand to more than the limit of 32 MB")
		return nil
	}
	p.refused = map[*yaml.Node]bool{}
	p.inspect(root, bangs(text))
	return root
}

var unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)

func (p *parser) syntaxError(err error, text []byte) {
	line, message := 1, err.Error() // the library names no line for the first
	if parts := yamlError.FindStringSubmatch(message); parts != nil {
		if n, err := strconv.Atoi(parts[1]); err == nil {
			line = n
		}
		message = parts[2]
	}
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+anchor[1]))
		line = bytes.Count(before, []byte("\n")) + 1
	}
	switch {
	case strings.Contains(message, "alphabetic or numeric"), strings.HasPrefix(message, "unknown anchor"):
		message += "; put quotes around a value that starts with * or &"
	case strings.Contains(message, "cannot start any token"):
		message += "; indent with spaces, not tabs, and put quotes around a value that starts with @, % or `"
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "control characters"):
		line, message = 0, message+"; save the file as UTF-8" // nor for these, wherever they are
	}
	p.failAt(line, "not valid YAML: %s", message)
}

// weigh is the size of a node with its aliases expanded, worked out without expanding them.
func (p *parser) weigh(n *yaml.Node) int {
	n = follow(n)
	if weight, known := p.weights[n]; known {
		return weight
	}
	p.weights[n] = maxWeight + 1 // what an alias to an enclosing node finds
	weight := nodeWeight + len(n.Value)
	for _, child := range n.Content {
		weight = min(weight+p.weigh(child), maxWeight+1)
	}
	p.weights[n] = weight
	return weight
}

type position struct{ line, column int }

// bangs finds each "!" before a space. The YAML library drops one that starts a value and leaves no trace,
// which would turn the script "! grep secret" into its opposite.
func bangs(text []byte) map[position]bool {
	found := map[position]bool{}
	at, previous := position{line: 1}, rune(0)
	for _, r := range string(text) {
		if previous == '!' && (r == ' ' || r == '\t') {
			found[at] = true
		}
		if at.column++; r == '\n' {
			at = position{line: at.line + 1}
		}
		previous = r
	}
	return found
}

// inspect reports tags and repeated keys, wherever they are.
func (p *parser) inspect(n *yaml.Node, bangs map[position]bool) {
	tagged := n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str"
	if tagged || n.Kind == yaml.ScalarNode && bangs[position{n.Line, n.Column}] {
		p.fail(n, "YAML reads a value that starts with ! as a tag; put quotes around it")
		p.refused[n] = true
	}
	if n.Kind == yaml.MappingNode {
		lines := map[string]int{}
		for i := 0; i < len(n.Content); i += 2 {
			key := follow(n.Content[i])
			if first, repeated := lines[key.Value]; repeated && key.Kind == yaml.ScalarNode {
				p.fail(n.Content[i], "the key %q is already set on line %d", key.Value, first)
			} else {
				lines[key.Value] = n.Content[i].Line
			}
		}
	}
	for _, child := range n.Content {
		p.inspect(child, bangs)
	}
}

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Tag == "!!null"
}
