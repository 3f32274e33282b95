package atlantis

import (
	"regexp"
	"strings"
)

var variableUse = regexp.MustCompile(`^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})`)

// split reads one command as a shell would. It gives up on all but words, quotes and the known variables.
func split(text string, known map[string]string) (words []string, ok bool) {
	var word strings.Builder
	var quote byte
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			word.WriteByte(c)
		case c == '$':
			use := variableUse.FindStringSubmatch(text[i:])
			if use == nil {
				return nil, false
			}
			value, found := known[use[1]+use[2]]
			if !found || quote == 0 && strings.ContainsAny(value, " \t\n*?[") {
				return nil, false
			}
			word.WriteString(value)
			i += len(use[0]) - 1
		case c == '`' || c == '\\':
			return nil, false
		case quote != 0:
			word.WriteByte(c)
		case c == '\'' || c == '"':
			quote, started = c, true
		case c == ' ' || c == '\t':
			if started || word.Len() > 0 {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
		case strings.IndexByte("\n;&|<>(){}*?[#~", c) >= 0:
			return nil, false
		default:
			word.WriteByte(c)
		}
	}
	if started || word.Len() > 0 {
		words = append(words, word.String())
	}
	return words, quote == 0
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// quote makes text one word of a shell.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var idleLine = regexp.MustCompile("(?m)^[ \t]*(#.*|echo [^;&|`(>\n]*)$")

// active is a script without the lines that only comment or print.
func active(script string) string {
	return idleLine.ReplaceAllString(script, "")
}

const engineName = `(terraform|tofu|\$\{?ATLANTIS_TERRAFORM_DISTRIBUTION\}?)(\d+\.\d+\.\d+|\$\{?ATLANTIS_TERRAFORM_VERSION\}?)?`

var (
	engineCall = regexp.MustCompile(`^` + engineName + `[ \t]+(init|plan|apply|workspace)\b(.*?)(?:\s+1?>\s*/dev/null(?:\s+2>&1)?)?$`)
	engineVerb = regexp.MustCompile(`(?:^|[^\w.-])` + engineName + `["']?(?:[\s\\]+-\S+)*[\s\\]+` +
		`(init|plan|apply|destroy|import|refresh|taint|untaint|force-unlock|state (?:rm|mv|push|replace-provider)|workspace (?:select|new|delete))\b`)
	separator = regexp.MustCompile(`\n|&&`)
	orCreate  = regexp.MustCompile(`(workspace select (\S+)) \|\| \S+ workspace new (\S+)`)
	freshData = regexp.MustCompile(`^rm -(rf|fr) \.terraform/?$`)
)

// call is a plain call of the engine.
type call struct {
	engine, version string // empty where a variable stands for it
	verb            string
	args            []string
}

// calls reads a script that does nothing but call the engine plainly, and returns nil for any other.
func calls(script string, known map[string]string) (all []call) {
	for _, line := range separator.Split(strings.ReplaceAll(active(script), "\\\n", ""), -1) {
		if line = strings.TrimSpace(line); line == "" || freshData.MatchString(line) && len(all) == 0 {
			continue
		}
		if both := orCreate.FindStringSubmatch(line); both != nil && both[2] == both[3] {
			line = strings.Replace(line, both[0], both[1], 1)
		}
		parts := engineCall.FindStringSubmatch(line)
		if parts == nil {
			return nil
		}
		args, ok := split(parts[4], known)
		if !ok {
			return nil
		}
		all = append(all, call{unlessVariable(parts[1]), unlessVariable(parts[2]), parts[3], args})
	}
	return all
}

func unlessVariable(text string) string {
	if strings.HasPrefix(text, "$") {
		return ""
	}
	return text
}

// verbs lists what a script visibly has the engine do to a state, or to the choice of one.
func verbs(script string) (all []string) {
	for _, parts := range engineVerb.FindAllStringSubmatch(active(script), -1) {
		verb, _, _ := strings.Cut(parts[3], " ")
		all = append(all, verb)
	}
	return all
}
