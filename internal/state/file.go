package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"

	"golang.org/x/text/encoding"
)

// MaxSize is the size of the largest state, in bytes.
const MaxSize = 256 << 20

// Why a file is not taken.
var (
	ErrTooLarge = errors.New("the state is larger than 256 MB, the most that tfbot keeps: split the workspace, or give it a backend of its own")
	ErrNotState = errors.New("not a Terraform state file")
)

// summary is what the bot needs to know of a state file.
type summary struct {
	serial  uint64
	lineage string
	hash    string // of its JSON, however that is spaced
	size    int64
}

// summarize reads a whole state file, and holds no more than one resource instance of it in memory.
func summarize(r io.Reader) (summary, error) {
	source := &meter{reader: r}
	w := &walker{decoder: json.NewDecoder(source), hash: sha256.New(), fields: map[string]json.Token{}}
	w.decoder.UseNumber()
	err := w.walk(0, "")
	if err == nil {
		if _, err = w.decoder.Token(); err == nil {
			err = errors.New("there is more after the end of the JSON")
		} else if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	switch {
	case errors.Is(source.err, encoding.ErrInvalidUTF8):
		return summary{}, fmt.Errorf("%w: line %d is not UTF-8", ErrNotState, source.lines+1)
	case source.err != nil:
		return summary{}, source.err
	case source.size == 0:
		return summary{}, fmt.Errorf("%w: it is empty", ErrNotState)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return summary{}, fmt.Errorf("%w: it is cut short at line %d", ErrNotState, source.lines+1)
	case err != nil:
		unread, _ := io.ReadAll(w.decoder.Buffered())
		return summary{}, fmt.Errorf("%w: at or after line %d: %w", ErrNotState, source.lines+1-bytes.Count(unread, newline), err)
	}
	found, err := describe(w.fields)
	found.hash, found.size = hex.EncodeToString(w.hash.Sum(nil)), source.size
	return found, err
}

// describe judges a file by its top-level fields. OpenTofu leaves the serial and lineage of an encrypted state readable.
func describe(fields map[string]json.Token) (summary, error) {
	lineage, _ := fields["lineage"].(string)
	number, _ := fields["serial"].(json.Number)
	serial, err := strconv.ParseUint(number.String(), 10, 64)
	var reason string
	switch {
	case fields["format_version"] != nil:
		reason = "it is the output of `terraform show -json`; use that of `terraform state pull`"
	case fields["backend"] != nil:
		reason = "it is .terraform/terraform.tfstate, which only records the backend; use the output of `terraform state pull`"
	case fields["version"] == nil && fields["encrypted_data"] == nil:
		reason = `it has no "version"`
	case err != nil:
		reason = `it has no "serial" that is a whole number`
	case lineage == "":
		reason = `it has no "lineage"`
	default:
		return summary{serial: serial, lineage: lineage}, nil
	}
	return summary{}, fmt.Errorf("%w: %s", ErrNotState, reason)
}

// instanceDepth is how deep resources[].instances[] is. Values from there down are read whole, which is much quicker.
const instanceDepth = 4

// walker checks and hashes a JSON value.
type walker struct {
	decoder *json.Decoder
	hash    hash.Hash
	fields  map[string]json.Token // the first token of each top-level field that describe looks at
	raw     json.RawMessage
	compact bytes.Buffer
}

func (w *walker) token() (json.Token, error) {
	token, err := w.decoder.Token()
	_, _ = fmt.Fprintf(w.hash, "%T %#v\n", token, token)
	return token, err
}

func (w *walker) walk(depth int, key string) error {
	if depth == instanceDepth {
		if err := w.decoder.Decode(&w.raw); err != nil {
			return err
		}
		w.compact.Reset()
		err := json.Compact(&w.compact, w.raw)
		_, _ = w.hash.Write(append(w.compact.Bytes(), '\n'))
		return err
	}
	first, err := w.token()
	if err != nil {
		return err
	}
	if depth == 1 {
		switch key {
		case "version", "serial", "lineage", "encrypted_data", "format_version", "backend":
			w.fields[key] = first
		}
	}
	if _, nested := first.(json.Delim); !nested {
		return nil
	}
	for w.decoder.More() {
		var name json.Token
		if first == json.Delim('{') {
			if name, err = w.token(); err != nil {
				return err
			}
		}
		key, _ := name.(string)
		if err := w.walk(depth+1, key); err != nil {
			return err
		}
	}
	_, err = w.token()
	return err
}

var newline = []byte{'\n'}

// meter counts what is read, stops at MaxSize, and remembers a failure that was not the JSON's fault.
type meter struct {
	reader io.Reader
	size   int64
	lines  int
	err    error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.err != nil {
		return 0, m.err
	}
	n, err := m.reader.Read(p)
	m.size += int64(n)
	m.lines += bytes.Count(p[:n], newline)
	if m.size > MaxSize {
		err = ErrTooLarge
	}
	if !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}
