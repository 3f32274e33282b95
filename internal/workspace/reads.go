package workspace

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"tfbot/internal/hclfile"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// read is a path that a Terraform file reads, or mentions and so probably hands to a provider.
type read struct {
	path       string
	pattern    string // of a fileset
	fromModule bool   // path starts at the module's directory, and not at the root module's
	mention    bool
	computed   bool // nothing else is known but the line
	line       int  // 0 in JSON
}

var fileFunctions = []string{
	"file", "filebase64", "filebase64sha256", "filebase64sha512", "fileexists",
	"filemd5", "fileset", "filesha1", "filesha256", "filesha512", "templatefile",
}

// Stand-ins for path.module and path.root, with a byte that no path holds.
const (
	moduleMark = "\x00m"
	rootMark   = "\x00r"
)

func readsIn(root hclsyntax.Node) []read {
	var reads []read
	taken := map[hclsyntax.Node]bool{}
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.Block:
			if source := node.Body.Attributes["source"]; node.Type == "module" && source != nil {
				taken[source.Expr] = true
			}
		case *hclsyntax.FunctionCallExpr:
			if slices.Contains(fileFunctions, strings.TrimPrefix(node.Name, "core::")) && len(node.Args) > 0 {
				taken[node.Args[0]] = true
				reads = append(reads, readBy(node))
			}
		case *hclsyntax.TemplateExpr:
			text, ok := literalPath(node)
			if ok && !taken[node] && (strings.HasPrefix(text, "\x00") || strings.HasPrefix(text, "../")) {
				if r := readOf(text); !r.computed {
					r.mention = true
					reads = append(reads, r)
				}
			}
		}
		return nil
	})
	slices.SortStableFunc(reads, func(a, b read) int { return cmp.Compare(a.line, b.line) })
	return reads
}

func readBy(function *hclsyntax.FunctionCallExpr) read {
	r := read{computed: true}
	if text, ok := literalPath(function.Args[0]); ok {
		r = readOf(text)
	}
	if strings.HasSuffix(function.Name, "fileset") && len(function.Args) > 1 {
		pattern, ok := literalPath(function.Args[1])
		r.pattern, r.computed = pattern, r.computed || !ok
	}
	r.line = function.Range().Start.Line
	return r
}

func readOf(text string) read {
	rest, fromModule := strings.CutPrefix(text, moduleMark)
	if rest = strings.TrimPrefix(rest, rootMark); rest != text {
		rest = "." + rest
	}
	return read{path: rest, fromModule: fromModule, computed: strings.Contains(rest, "\x00")}
}

// literalPath is the value of an expression made of strings and path.module, path.root or path.cwd alone.
func literalPath(expr hclsyntax.Expression) (string, bool) {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if expr.Val.Type() == cty.String && expr.Val.IsKnown() {
			return expr.Val.AsString(), true
		}
	case *hclsyntax.TemplateExpr:
		var text strings.Builder
		for _, part := range expr.Parts {
			piece, ok := literalPath(part)
			if !ok {
				return "", false
			}
			text.WriteString(piece)
		}
		return text.String(), true
	case *hclsyntax.TemplateWrapExpr:
		return literalPath(expr.Wrapped)
	case *hclsyntax.ParenthesesExpr:
		return literalPath(expr.Expression)
	case *hclsyntax.FunctionCallExpr:
		if expr.Name == "abspath" && len(expr.Args) == 1 {
			return literalPath(expr.Args[0])
		}
	case *hclsyntax.ScopeTraversalExpr:
		if len(expr.Traversal) == 2 && expr.Traversal.RootName() == "path" {
			if attribute, _ := expr.Traversal[1].(hcl.TraverseAttr); attribute.Name == "module" {
				return moduleMark, true
			}
			return rootMark, true
		}
	}
	return "", false
}

// readsInJSON looks in every string, as any of them may be a template.
func readsInJSON(src []byte) []read {
	var reads []read
	decoder := json.NewDecoder(strings.NewReader(string(src)))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil { // the end, as the syntax has been checked
			return reads
		}
		text, _ := token.(string)
		if !strings.Contains(text, "${") && !strings.Contains(text, "%{") {
			continue
		}
		if tokens, _ := hclsyntax.LexTemplate([]byte(text), "", hcl.InitialPos); hclfile.TooDeep(tokens) > 0 {
			continue
		}
		if template, diags := hclsyntax.ParseTemplate([]byte(text), "", hcl.InitialPos); !diags.HasErrors() {
			for _, r := range readsIn(template) {
				r.line = 0
				reads = append(reads, r)
			}
		}
	}
}
