package comments

import (
	"strings"
)

// typewriter undoes what phones do to quotes, spaces and a double hyphen.
var typewriter = strings.NewReplacer(
	"“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "—", "--", "\u00a0", " ", "\u202f", " ",
)

// word is one argument of a command.
type word struct {
	text   string
	quoted bool // it began with a quote, so it is no flag
}

func (w word) isFlag() bool {
	return !w.quoted && flagName(w.text) != w.text
}

// flagName strips the dashes from a flag.
func flagName(s string) string {
	return strings.TrimLeft(s, "-–—")
}

// splitWords is not a shell's splitting, which would turn aws_x.y["a"] into another address, and trip over "don't".
// Quotes group only at the start of a word or of a flag's value, and an index in square brackets is kept as typed.
func splitWords(line string) ([]word, error) {
	var words []word
	rest := []rune(typewriter.Replace(line))
	for len(rest) > 0 {
		if isBlank(rest[0]) {
			rest = rest[1:]
			continue
		}
		next, length, err := scanWord(rest)
		if err != nil {
			return nil, err
		}
		words, rest = append(words, next), rest[length:]
	}
	return words, nil
}

func scanWord(in []rune) (word, int, error) {
	var (
		text  strings.Builder
		quote rune
		i     int
	)
	isFlag := in[0] == '-' || in[0] == '–'
	opensAt := 0
	for ; i < len(in) && (quote != 0 || !isBlank(in[i])); i++ {
		switch r := in[i]; {
		case r == '[' && (hasPrefix(in[i+1:], `"`) || hasPrefix(in[i+1:], `\"`)):
			key, length, err := scanKey(in[i+1:])
			if err != nil {
				return word{}, 0, err
			}
			text.WriteString("[" + key)
			i += length
		case quote != 0 && r == quote:
			quote = 0
		case quote == '"' && hasPrefix(in[i:], `\"`):
			text.WriteRune('"')
			i++
		case i == opensAt && isQuote(r):
			quote = r
		default:
			if isFlag && r == '=' && opensAt == 0 {
				opensAt = i + 1
			}
			text.WriteRune(r)
		}
	}
	if quote != 0 {
		return word{}, 0, errOpenQuote()
	}
	return word{text: text.String(), quoted: isQuote(in[0])}, i, nil
}

// scanKey reads the string in an address's index, whose quotes may be escaped as for a shell.
func scanKey(in []rune) (key string, length int, err error) {
	quote := `"`
	if in[0] == '\\' {
		quote = `\"`
	}
	for i := len(quote); i < len(in); i++ {
		if hasPrefix(in[i:], quote) {
			return `"` + string(in[len(quote):i]) + `"`, i + len(quote), nil
		}
		if in[i] == '\\' {
			i++
		}
	}
	return "", 0, errOpenQuote()
}

func errOpenQuote() error {
	return syntax("A quote is not closed. The whole command must be on the comment's first line.")
}

func isQuote(r rune) bool {
	return r == '"' || r == '\'' || r == '`'
}

func hasPrefix(in []rune, ascii string) bool {
	return len(in) >= len(ascii) && string(in[:len(ascii)]) == ascii
}
