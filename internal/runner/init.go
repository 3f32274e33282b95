package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"tfbot/internal/engine"
	"tfbot/internal/run"
)

// Of several override files, the last by name wins.
const (
	overrideFile = "zzz_tfbot_override.tf"
	override     = "terraform {\n  backend \"http\" {}\n}\n"
)

// prepare runs the tasks up to postinit.
func (s *session) prepare(ctx context.Context) error {
	if err := s.doBody(ctx, run.Setup, s.setup); err != nil {
		return err
	}
	if err := s.do(ctx, run.PreInit, nil); err != nil {
		return err
	}
	if err := s.doBody(ctx, run.Init, s.initialise); err != nil {
		return err
	}
	return s.do(ctx, run.PostInit, nil)
}

func (s *session) initialise(ctx context.Context) error {
	for _, step := range []func() error{s.checkModule, s.listBackendFiles, s.pinProviders} {
		if err := step(); err != nil {
			return err
		}
	}
	call := s.call()
	s.withToken(call.Env)
	var err error
	if s.scripted(run.Init) {
		err = s.runScriptWith(ctx, call)
	} else if err = s.findEngine(); err == nil {
		err = s.engine.Init(ctx, call, s.carried.BackendFiles)
	}
	if err != nil {
		return err
	}
	// `workspace select` fails for a new workspace, and `workspace new` locks and writes. Both come down to this file.
	if name := s.terraformWorkspace(); name != defaultWorkspace {
		if err := place(s.repo, s.inModule(engine.WorkspaceFile), 0o644, strings.NewReader(name)); err != nil {
			return err
		}
	}
	return s.checkBackend()
}

const defaultWorkspace = "default"

func (s *session) terraformWorkspace() string {
	if name := s.job.Workspace.TerraformWorkspace; name != "" {
		return name
	}
	return defaultWorkspace
}

func (s *session) inspect() (engine.Module, error) {
	name := s.job.Workspace.Engine
	if found, err := engine.Find(name, s.job.Env); err == nil {
		name = found.Name
	}
	module, err := engine.Inspect(taskFS{s.repo}, s.carried.Module, name)
	if err != nil {
		return module, fmt.Errorf("reading the module: %w", err)
	}
	return module, nil
}

// checkModule refuses what would plan against the wrong state, and points a module with no backend at the bot's.
func (s *session) checkModule() error {
	module, err := s.inspect()
	if err != nil {
		return err
	}
	_, stateErr := s.repo.Lstat(s.inModule(engine.LocalState))
	switch {
	case module.Files == 0 && !s.scripted(run.Init):
		// With the override alone it would be a valid module, whose plan destroys everything.
		return errors.New("the module has no Terraform files")
	case s.job.State == nil:
		return nil
	case module.Backend != nil:
		return problemError{run.Problem{
			Path: module.Backend.Filename, Line: module.Backend.Start.Line,
			Message: "the module declares a backend, but tfbot keeps this workspace's state; a backend must be in the repository's own files, or be named by backendConfig",
		}}
	case len(s.job.Workspace.BackendConfig) > 0:
		return errors.New("backendConfig is set, but the module declares no backend")
	case s.terraformWorkspace() != defaultWorkspace:
		return errors.New("terraformWorkspace needs a backend in the module: the state that tfbot keeps has no named workspaces")
	case stateErr == nil:
		return problemError{run.Problem{
			Path:    engine.LocalState,
			Message: "the module holds a terraform.tfstate: bring it in with `tfbot state push`, and remove it from the repository",
		}}
	}
	return place(s.repo, s.inModule(overrideFile), 0o644, strings.NewReader(override))
}

// listBackendFiles gives each key=value a file of its own, which keeps their order among the files.
func (s *session) listBackendFiles() error {
	for i, entry := range s.job.Workspace.BackendConfig {
		file, err := s.backendFile(i, entry)
		if err != nil {
			return err
		}
		s.carried.BackendFiles = append(s.carried.BackendFiles, file)
	}
	return nil
}

func (s *session) backendFile(index int, entry string) (string, error) {
	key, value, isSetting := strings.Cut(entry, "=")
	if !isSetting {
		return entry, s.checkInside("the backend file", entry)
	}
	data, err := engine.BackendSetting(key, value)
	if err != nil {
		return "", err
	}
	return s.generate(fmt.Sprintf("%d.tfbackend", index+1), data)
}

// pinProviders installs the lock file of an earlier plan, if the server has left one.
func (s *session) pinProviders() error {
	pinned, err := os.ReadFile(s.artifact(run.LockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return place(s.repo, s.inModule(engine.LockFile), 0o644, bytes.NewReader(pinned))
}

// checkBackend makes sure that the state is where the bot believes it to be. An override file or a script can
// move it.
func (s *session) checkBackend() error {
	backend, err := engine.RecordedBackend(taskFS{s.repo}, s.carried.Module)
	switch {
	case err != nil:
		return err
	case s.job.State != nil && (backend.Type != "http" || backend.Configured):
		return fmt.Errorf("tfbot keeps this workspace's state, but the module was initialised with another backend (%s)", backend.Type)
	case backend.Type == "local":
		return errors.New("the module was initialised with the local backend, whose state would be lost after the run: declare a remote backend, or none for tfbot to keep the state")
	}
	return nil
}
