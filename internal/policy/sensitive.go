package policy

import (
	"encoding/json"
	"maps"
	"slices"
)

// marks says, for each key under which a plan holds values, the key beside it that marks the sensitive ones.
var marks = map[string]string{
	"before":  "before_sensitive", // of a change
	"after":   "after_sensitive",
	"values":  "sensitive_values", // of a resource
	"value":   "sensitive",        // of an output
	"default": "sensitive",        // of a variable
}

// secrets is a set of sensitive values.
type secrets map[string]bool

// sensitiveValues lists the strings and numbers that a plan marks as sensitive.
func sensitiveValues(plan map[string]any) []string {
	found := secrets{}
	found.search(plan)
	declared := field(field(plan["configuration"], "root_module"), "variables")
	given, _ := plan["variables"].(map[string]any)
	for name, variable := range given {
		found.add(field(variable, "value"), field(field(declared, name), "sensitive"))
	}
	return slices.Collect(maps.Keys(found))
}

func field(node any, key string) any {
	object, _ := node.(map[string]any)
	return object[key]
}

func (s secrets) search(node any) {
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			if mark, ok := marks[key]; ok {
				s.add(child, node[mark])
			}
			s.search(child)
		}
	case []any:
		for _, child := range node {
			s.search(child)
		}
	}
}

// add follows mark, which has the shape of value down to a true that covers all below it.
func (s secrets) add(value, mark any) {
	if mark == nil {
		return
	}
	whole, _ := mark.(bool)
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if whole {
				s.add(child, true)
			} else {
				s.add(child, field(mark, key))
			}
		}
	case []any:
		each, _ := mark.([]any)
		for i, child := range value {
			if whole {
				s.add(child, true)
			} else if i < len(each) {
				s.add(child, each[i])
			}
		}
	case string:
		if whole {
			s[value] = true
		}
	case json.Number:
		if whole {
			s[value.String()] = true
		}
	}
}
