// Package server wires the parts together, starts them and stops them.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"tfbot/internal/catchup"
	"tfbot/internal/commits"
	"tfbot/internal/execute"
	"tfbot/internal/git"
	"tfbot/internal/github"
	"tfbot/internal/oidc"
	"tfbot/internal/operator"
	"tfbot/internal/policy"
	"tfbot/internal/report"
	"tfbot/internal/run"
	"tfbot/internal/state"
	"tfbot/internal/store"
	"tfbot/internal/workflow"
)

// Server is one running tfbot.
type Server struct {
	settings Settings
	log      *slog.Logger

	operator *operator.File
	issuer   *oidc.Issuer // nil without a public address
	store    *store.Store
	app      *github.App
	states   *state.Backend
	mirrors  *git.Mirrors
	executor *execute.Executor
	catchup  *catchup.Catchup
	handlers map[run.JobKind]store.Handler

	listener net.Listener
	http     *http.Server
	ready    atomic.Bool
}

// Storage opens the database. It is called only once the settings are known to be right.
type Storage func(ctx context.Context) (*store.Store, error)

// New checks the settings, opens what the server needs, and listens. An error names the setting at fault.
func New(ctx context.Context, settings Settings, dataDir string, open Storage, log *slog.Logger) (_ *Server, err error) {
	if err := errors.Join(settings.check(), git.CheckVersion(ctx)); err != nil {
		return nil, err
	}
	s := &Server{settings: settings, log: log}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if err := s.readOperatorFile(); err != nil {
		return nil, err
	}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	if dataDir, err = prepare(dataDir); err != nil {
		return nil, fmt.Errorf("TFBOT_DATA_DIR: %w", err)
	}
	if s.store, err = open(ctx); err != nil {
		return nil, err
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.settings.Listen); err != nil {
		return nil, fmt.Errorf("TFBOT_LISTEN: %w", err)
	}
	if s.settings.PublicURL != "" {
		s.issuer = oidc.New(s.settings.PublicURL, s.store, time.Now, log)
		if err := s.issuer.Maintain(ctx); err != nil {
			return nil, err
		}
	}
	return s, s.wire(ctx, dataDir)
}

func (s *Server) readOperatorFile() (err error) {
	if s.operator, err = operator.Load(s.settings.Config); err != nil {
		return fmt.Errorf("TFBOT_CONFIG: %w", err)
	}
	if len(s.operator.Audiences()) > 0 && s.settings.PublicURL == "" {
		return errors.New("TFBOT_PUBLIC_URL must be set: TFBOT_CONFIG asks for OIDC tokens, and that address is their issuer")
	}
	return nil
}

// googleAccount is the variable that names the file of Google's default credentials.
const googleAccount = "GOOGLE_APPLICATION_CREDENTIALS"

// private lists what no task may read.
func (s *Server) private(dataDir string) []string {
	paths := append(s.operator.SecretFiles(), dataDir, s.settings.PrivateKeyFile)
	if s.settings.Config != "" {
		paths = append(paths, s.settings.Config)
	}
	if account := os.Getenv(googleAccount); account != "" && s.operator.UsesIAP() {
		paths = append(paths, account)
	}
	return paths
}

// connect signs in as the App.
func (s *Server) connect(ctx context.Context) error {
	key, err := os.ReadFile(s.settings.PrivateKeyFile)
	if err != nil {
		// The path is left out: people paste the key itself into this setting.
		return fmt.Errorf("TFBOT_GITHUB_PRIVATE_KEY_FILE must name a readable file: %w", errors.Unwrap(err))
	}
	s.app, err = github.New(github.Config{URL: s.settings.GitHubURL, AppID: s.settings.AppID, PrivateKey: key, Log: s.log})
	if errors.Is(err, github.ErrURL) {
		return fmt.Errorf("TFBOT_GITHUB_URL: %w", err)
	} else if err != nil {
		return fmt.Errorf("TFBOT_GITHUB_PRIVATE_KEY_FILE: %w", err)
	}
	owner, err := s.app.Identify(ctx)
	switch {
	case errors.Is(err, github.ErrCredentials):
		return fmt.Errorf("TFBOT_GITHUB_APP_ID and TFBOT_GITHUB_PRIVATE_KEY_FILE: %w", err)
	case errors.Is(err, run.ErrNotFound) || err != nil && len(s.settings.AllowedRepos) == 0:
		return fmt.Errorf("TFBOT_GITHUB_URL: ask who owns the App: %w", err)
	case err != nil:
		// An outage must not keep interrupted applies from being settled.
		s.log.WarnContext(ctx, "GitHub does not answer; starting all the same, but check TFBOT_GITHUB_URL", "error", err)
	case len(s.settings.AllowedRepos) == 0:
		s.settings.AllowedRepos = []string{owner + "/*"}
	}
	return nil
}

// prepare makes the data directory, and returns its one true path: a saved plan applies only at the path where it was made.
func prepare(dataDir string) (string, error) {
	dir, err := filepath.Abs(dataDir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Join(dir, "work"), 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (s *Server) wire(ctx context.Context, dataDir string) error {
	process, err := newRunner(ctx, s.settings.SandboxSettings, s.settings.StopGrace, s.private(dataDir), s.log)
	if err != nil {
		return err
	}
	allowed := matching(s.settings.AllowedRepos)
	s.states = state.NewBackend(s.store, s.log)
	s.states.Operator = s.operator
	s.mirrors = git.NewMirrors(filepath.Join(dataDir, "mirrors"))
	reader := commits.NewReader(s.mirrors, s.app.Remote)
	s.executor = execute.New(execute.Options{
		Store: s.store, Commits: reader, GitHub: s.app, State: s.states, StateURL: s.URL(),
		Runner: process, WorkDir: filepath.Join(dataDir, "work"), Operator: s.operator, Issuer: s.issuer,
		Env: execute.NewTaskEnv(os.Environ(), s.settings.TaskEnv, s.settings.Unmasked).Without(s.operator.ServerVariables()),
		Now: time.Now, Log: s.log,
	})
	reader.Packs = s.executor.Pack
	flow := &workflow.Workflow{
		Store: s.store, GitHub: s.app, Commits: reader, Allowed: allowed, PlanOnly: matching(s.settings.PlanOnly),
		Operator: s.operator, Policies: policy.NewCache(), Now: time.Now, NewID: workflow.RandomID, Log: s.log,
	}
	s.catchup = &catchup.Catchup{Store: s.store, GitHub: s.app, Allowed: allowed, Now: time.Now, Log: s.log}
	reporter := report.New(s.store, s.app, s.log)
	reporter.SummaryOnly = matching(s.settings.SummaryOnly)
	s.handlers = map[run.JobKind]store.Handler{
		run.JobDecide: flow.Decide, run.JobExecute: s.executor.Execute, run.JobReport: reporter.Report,
	}
	routes, err := s.routes(allowed)
	s.http = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 10 * time.Minute, IdleTimeout: time.Minute}
	return err
}

// URL is where this machine reaches the server.
func (s *Server) URL() string {
	address := s.listener.Addr().(*net.TCPAddr).AddrPort()
	if address.Addr().IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", address.Port())
	}
	return "http://" + s.listener.Addr().String()
}

func (s *Server) close() error {
	var errs []error
	if s.listener != nil {
		_ = s.listener.Close() // serving closes it too
	}
	if s.mirrors != nil {
		errs = append(errs, s.mirrors.Close())
	}
	if s.store != nil {
		errs = append(errs, s.store.Close())
	}
	return errors.Join(errs...)
}
