package config

import (
	"encoding/json"
	"slices"
)

// Ref is another workspace's output, or else a literal.
type Ref struct {
	Workspace string          `json:"workspace,omitempty"`
	Output    string          `json:"output,omitempty"`
	ID        json.RawMessage `json:"id,omitempty"`
}

// Outputs limits which of a workspace's outputs are stored, shown and open to refs.
type Outputs struct {
	Include []string `json:"include,omitempty"` // empty for all
	Omit    []string `json:"omit,omitempty"`
}

// Exposes reports whether an output passes the limits.
func (o Outputs) Exposes(name string) bool {
	return (len(o.Include) == 0 || slices.Contains(o.Include, name)) && !slices.Contains(o.Omit, name)
}

// Block is a named backend or provider.
type Block struct {
	Name      string           `json:"name"`
	Type      string           `json:"type"`
	Config    map[string]Value `json:"config,omitempty"`
	DependsOn []string         `json:"dependsOn,omitempty"`
}

// Value is one setting of a Block. It has one field set, or none for an empty mapping.
type Value struct {
	Literal json.RawMessage  `json:"literal,omitempty"` // a string, number, boolean, null or empty list
	Ref     *Ref             `json:"ref,omitempty"`     // always to an output
	List    []Value          `json:"list,omitempty"`
	Fields  map[string]Value `json:"fields,omitempty"`
}

// EtcdBackend is the type of backend that the bot serves itself, as no current engine has it.
const EtcdBackend = "etcdv3"
