// Package mask hides known secrets in text, also when the text arrives in pieces.
package mask

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Placeholder stands for each stretch of text that is made of secrets.
const Placeholder = "***"

const (
	// MinLength is the length in bytes of the shortest secret. Hiding "1" or "on" would garble every plan, and
	// the gaps would give the value away.
	MinLength = 4
	// A short line of a longer secret is likely to be punctuation or a keyword.
	minLineLength = 8
)

// Masker knows a set of secrets. It is safe for concurrent use.
type Masker struct {
	secrets [][]byte
}

// New returns a Masker for the secrets, for their quoted forms, and for each line of those that have several,
// since Terraform escapes and indents what it prints.
func New(secrets ...string) *Masker {
	var forms []string
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if len(secret) < MinLength {
			continue
		}
		quoted := strconv.Quote(secret)
		forms = append(forms, secret, quoted[1:len(quoted)-1])
		if encoded, err := json.Marshal(secret); err == nil {
			forms = append(forms, string(encoded[1:len(encoded)-1]))
		}
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minLineLength {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	m := &Masker{}
	for _, form := range slices.Compact(forms) {
		m.secrets = append(m.secrets, []byte(form))
	}
	return m
}

// String masks a whole text.
func (m *Masker) String(text string) string {
	w := m.Writer(nil)
	w.add([]byte(text))
	return string(w.take(len(w.held)))
}

// Writer returns a writer that passes masked text on to out. How the text is split into writes makes no difference.
func (m *Masker) Writer(out io.Writer) *Writer {
	return &Writer{secrets: m.secrets, out: out}
}

// Writer masks one stream. It holds back only what could be the start of a secret.
type Writer struct {
	secrets [][]byte
	out     io.Writer
	held    []byte
	hidden  []bool // for each held byte, whether it is part of a secret
	hiding  bool   // whether the last byte passed on was
}

// Write masks p.
func (w *Writer) Write(p []byte) (int, error) {
	w.add(p)
	if err := w.pass(w.decided()); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close ends the stream, and passes on what was held back. It leaves the underlying writer open.
func (w *Writer) Close() error {
	return w.pass(len(w.held))
}

func (w *Writer) pass(n int) error {
	text := w.take(n)
	if len(text) == 0 {
		return nil
	}
	_, err := w.out.Write(text)
	return err
}

// add marks every occurrence, overlapping ones too, so that hiding one secret cannot expose a part of another.
func (w *Writer) add(p []byte) {
	w.held = append(w.held, p...)
	w.hidden = append(w.hidden, make([]bool, len(p))...)
	for _, secret := range w.secrets {
		for at, marked := 0, 0; ; at++ {
			i := bytes.Index(w.held[at:], secret)
			if i < 0 {
				break
			}
			at += i
			for marked = max(marked, at); marked < at+len(secret); marked++ {
				w.hidden[marked] = true
			}
		}
	}
}

// decided counts the held bytes that no later write can make part of a secret.
func (w *Writer) decided() int {
	n := len(w.held)
	for _, secret := range w.secrets {
		for at := max(0, len(w.held)-len(secret)+1); at < n; at++ {
			if w.held[at] == secret[0] && bytes.HasPrefix(secret, w.held[at:]) {
				n = at
			}
		}
	}
	return n
}

func (w *Writer) take(n int) []byte {
	text := make([]byte, 0, n)
	for i, hidden := range w.hidden[:n] {
		switch {
		case !hidden:
			text = append(text, w.held[i])
		case !w.hiding:
			text = append(text, Placeholder...)
		}
		w.hiding = hidden
	}
	w.held, w.hidden = slices.Delete(w.held, 0, n), slices.Delete(w.hidden, 0, n)
	return text
}
