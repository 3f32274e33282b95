package workspace

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tfbot/internal/run"
)

const (
	maxFileSize = 16 << 20 // of a file that is parsed

	// HCL's parser recurses without a limit, and a stack overflow would end the whole process.
	maxNesting     = 500
	maxOperators   = 50_000
	uncheckedBytes = 16 << 10 // too few to overflow the stack

	maxProblemsPerFile = 10
)

// parseBody parses either of HCL's syntaxes. After an error the body holds what could be made out, or is nil.
func parseBody(src []byte, isJSON bool) (hcl.Body, []run.Problem) {
	if isJSON {
		// This also limits the nesting.
		var syntax *json.SyntaxError
		if err := json.Unmarshal(src, new(json.RawMessage)); errors.As(err, &syntax) {
			line := bytes.Count(src[:max(syntax.Offset-1, 0)], []byte("\n")) + 1
			return nil, []run.Problem{{Line: line, Message: "Terraform cannot read this as JSON (UTF-8, no byte order mark): " + err.Error()}}
		}
		file, diags := hcljson.Parse(src, "")
		return file.Body, problemsOf(diags)
	}
	// After a comment, Terraform would take all of such a file for the comment, and destroy what it declares.
	if bytes.ContainsRune(bytes.TrimSpace(src), '\r') && !bytes.ContainsRune(src, '\n') {
		return nil, []run.Problem{{Line: 1, Message: "the lines end in CR alone, which Terraform does not take for a line's end; save the file with LF or CRLF"}}
	}
	if len(src) > uncheckedBytes {
		tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos) // the parser reports the same errors
		if line := tooDeep(tokens); line > 0 {
			return nil, []run.Problem{{Line: line, Message: "the file nests too deeply or has too many operators; split it up"}}
		}
	}
	file, diags := hclsyntax.ParseConfig(src, "", hcl.InitialPos)
	return file.Body, problemsOf(diags)
}

// tooDeep returns the line at which tokens pass a limit, or 0.
func tooDeep(tokens hclsyntax.Tokens) int {
	depth, operators := 0, 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth, operators = depth+1, operators+1
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion, hclsyntax.TokenPlus, hclsyntax.TokenStar,
			hclsyntax.TokenSlash, hclsyntax.TokenPercent, hclsyntax.TokenAnd, hclsyntax.TokenOr,
			hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
			hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			operators++
		}
		if depth > maxNesting || operators > maxOperators {
			return token.Range.Start.Line
		}
	}
	return 0
}

// problemsOf leaves Path empty, as a parsed file is shared by all paths with its content.
func problemsOf(diags hcl.Diagnostics) []run.Problem {
	var problems []run.Problem
	for _, d := range diags {
		if d.Severity != hcl.DiagError || len(problems) == maxProblemsPerFile {
			continue
		}
		problem := run.Problem{Message: d.Summary, Detail: d.Detail}
		if d.Subject != nil {
			problem.Line = d.Subject.Start.Line
		}
		problems = append(problems, problem)
	}
	return problems
}

func at(path string, problems []run.Problem) []run.Problem {
	var placed []run.Problem
	for _, problem := range problems {
		problem.Path = path
		placed = append(placed, problem)
	}
	return placed
}

// setting is the value of an argument, as a string.
type setting struct {
	value    string
	computed bool // only Terraform can tell the value
}

// settings holds a block's arguments. Those of nested blocks and objects have names such as endpoints.s3.
type settings map[string]setting

func settingsOf(body hcl.Body) settings {
	s := settings{}
	s.addBody("", body)
	return s
}

func (s settings) addBody(prefix string, body hcl.Body) {
	attributes, _ := body.JustAttributes() // it objects to blocks, which are read below
	for name, attribute := range attributes {
		s.addExpression(prefix+name, attribute.Expr)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			s.addBody(prefix+block.Type+".", block.Body)
		}
	}
}

func (s settings) addExpression(name string, expr hcl.Expression) {
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		for _, pair := range pairs {
			s.addExpression(name+"."+constant(pair.Key).value, pair.Value)
		}
	} else if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		for _, item := range items {
			if _, diags := hcl.ExprMap(item); !diags.HasErrors() { // JSON may write a block as a list of one
				s.addExpression(name, item)
			} else {
				s.addItem(name, constant(item))
			}
		}
	} else if v := constant(expr); v != (setting{}) {
		s[name] = v
	}
}

// addItem adds to a list, which is kept as one string with a comma after each item.
func (s settings) addItem(name string, item setting) {
	s[name] = setting{s[name].value + item.value + ",", s[name].computed || item.computed}
}

// constant is the value of an expression that is a string, number or boolean and refers to nothing.
func constant(expr hcl.Expression) setting {
	native, isNative := expr.(hclsyntax.Expression)
	if isNative && costly(native) {
		return setting{computed: true}
	}
	value, diags := expr.Value(nil)
	if diags.HasErrors() || !value.IsKnown() || value.Type() == cty.Number && !value.IsNull() && hugeNumber(value) {
		return setting{computed: true}
	}
	if value.IsNull() {
		return setting{}
	}
	text, err := convert.Convert(value, cty.String)
	if err != nil || !isNative && strings.Contains(text.AsString(), "${") {
		return setting{computed: true}
	}
	return setting{value: text.AsString()}
}

// costly reports whether a few bytes of the expression could take any amount of time to evaluate.
func costly(expr hclsyntax.Expression) bool {
	found := false
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.ForExpr, *hclsyntax.BinaryOpExpr:
			found = true
		case *hclsyntax.LiteralValueExpr:
			found = found || node.Val.Type() == cty.Number && node.Val.IsKnown() && hugeNumber(node.Val)
		}
		return nil
	})
	return found
}

func hugeNumber(number cty.Value) bool {
	exponent := number.AsBigFloat().MantExp(nil)
	return exponent > 1024 || exponent < -1024
}
