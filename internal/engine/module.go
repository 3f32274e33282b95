package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// Files that an engine keeps in a module's directory.
const (
	DataDir       = ".terraform"
	ProvidersDir  = DataDir + "/providers"
	WorkspaceFile = DataDir + "/environment"
	LockFile      = ".terraform.lock.hcl"
	LocalState    = "terraform.tfstate"
	ErroredState  = "errored.tfstate"
	backendRecord = DataDir + "/terraform.tfstate"
)

// Module is what the runner must know of a root module's configuration.
type Module struct {
	Files     int             // how many configuration files it has
	Backend   *hcl.Range      // its backend or cloud block, if it has one
	Ephemeral map[string]bool // the variables that a plan does not record
	Sensitive map[string]bool // the variables that are marked so

	defaults map[string][]cty.Value // several, where an override file has one too
}

// Inspect reads the module in dir, as that engine would. It skips what does not parse: the engine explains it better.
func Inspect(files fs.FS, dir, engine string) (Module, error) {
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return Module{}, err
	}
	module := Module{Ephemeral: map[string]bool{}, Sensitive: map[string]bool{}, defaults: map[string][]cty.Value{}}
	for _, entry := range entries {
		name := entry.Name()
		kind := path.Ext(strings.TrimSuffix(name, ".json"))
		if entry.IsDir() || strings.HasPrefix(name, ".") || kind != ".tf" && (kind != ".tofu" || engine != Tofu) {
			continue
		}
		data, err := fs.ReadFile(files, path.Join(dir, name))
		if err != nil {
			return Module{}, err
		}
		module.Files++
		module.add(parse(name, data))
	}
	return module, nil
}

func (m *Module) add(body hcl.Body) {
	for _, settings := range blocks(body, "terraform") {
		for _, backend := range append(blocks(settings.Body, "backend", "type"), blocks(settings.Body, "cloud")...) {
			m.Backend = &backend.DefRange
		}
	}
	for _, variable := range blocks(body, "variable", "name") {
		name := variable.Labels[0]
		if attribute(variable.Body, "ephemeral").RawEquals(cty.True) {
			m.Ephemeral[name] = true
		}
		if mark := attribute(variable.Body, "sensitive"); mark.RawEquals(cty.True) || mark.RawEquals(cty.StringVal("true")) {
			m.Sensitive[name] = true
		}
		m.defaults[name] = append(m.defaults[name], attribute(variable.Body, "default"))
	}
}

func parse(name string, data []byte) hcl.Body {
	body, _ := parseChecked(name, data)
	return body
}

func parseChecked(name string, data []byte) (body hcl.Body, broken bool) {
	var file *hcl.File
	var diags hcl.Diagnostics
	if strings.HasSuffix(name, ".json") {
		file, diags = hcljson.Parse(data, name)
	} else {
		file, diags = hclsyntax.ParseConfig(data, name, hcl.InitialPos)
	}
	if file == nil || file.Body == nil {
		return hcl.EmptyBody(), true
	}
	return file.Body, diags.HasErrors()
}

func blocks(body hcl.Body, kind string, labels ...string) hcl.Blocks {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: kind, LabelNames: labels}}})
	return content.Blocks
}

func attribute(body hcl.Body, name string) cty.Value {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	if found := content.Attributes[name]; found != nil {
		if value, diags := found.Expr.Value(nil); !diags.HasErrors() && !value.IsNull() {
			return value
		}
	}
	return cty.DynamicVal
}

// LockedProviders maps the source address of each provider in a dependency lock file to its version.
func LockedProviders(lockFile []byte) map[string]string {
	versions := map[string]string{}
	for _, provider := range blocks(parse(LockFile, lockFile), "provider", "source") {
		if version := attribute(provider.Body, "version"); version.Type() == cty.String {
			versions[provider.Labels[0]] = version.AsString()
		}
	}
	return versions
}

// Backend is the backend that init settled on.
type Backend struct {
	Type       string
	Configured bool // it has settings that do not come from the environment
}

// RecordedBackend reads which backend the module in dir was initialised with.
func RecordedBackend(files fs.FS, dir string) (Backend, error) {
	data, err := fs.ReadFile(files, path.Join(dir, backendRecord))
	if errors.Is(err, fs.ErrNotExist) {
		return Backend{Type: "local"}, nil
	} else if err != nil {
		return Backend{}, err
	}
	var record struct {
		Backend struct {
			Type   string
			Config map[string]json.RawMessage
		}
	}
	record.Backend.Type = "local"
	if err := json.Unmarshal(data, &record); err != nil {
		return Backend{}, fmt.Errorf("reading %s: %w", backendRecord, err)
	}
	backend := Backend{Type: record.Backend.Type}
	for _, value := range record.Backend.Config {
		backend.Configured = backend.Configured || !bytes.Equal(value, []byte("null"))
	}
	return backend, nil
}

// BackendSetting is the content of a file that does what -backend-config=key=value would, and keeps the value out
// of the arguments. Lists and HCL objects keep their type; a JSON object, such as credentials, stays a string.
func BackendSetting(key, value string) ([]byte, error) {
	if key = strings.TrimSpace(key); !hclsyntax.ValidIdentifier(key) {
		return nil, fmt.Errorf("backendConfig: %q is not the name of a setting", key)
	}
	setting := cty.StringVal(value)
	if strings.HasPrefix(value, "[") || strings.HasPrefix(value, "{") && !json.Valid([]byte(value)) {
		if expr, diags := hclsyntax.ParseExpression([]byte(value), key, hcl.InitialPos); !diags.HasErrors() {
			if parsed, diags := expr.Value(nil); !diags.HasErrors() {
				setting = parsed
			}
		}
	}
	file := hclwrite.NewEmptyFile()
	file.Body().SetAttributeValue(key, setting)
	return file.Bytes(), nil
}
