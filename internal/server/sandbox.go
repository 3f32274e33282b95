package server

import (
	"context"
	"log/slog"
	"os"
	"time"

	"tfbot/internal/runner"
)

// SandboxSettings say how tasks are confined.
type SandboxSettings struct {
	Sandbox      string   `env:"TFBOT_SANDBOX" enum:"require,auto,off" default:"auto" help:"Whether tasks run in a sandbox: require, auto (where the kernel has one) or off."`
	SandboxPaths []string `env:"TFBOT_SANDBOX_PATHS" help:"More files and directories that every task may read."`
}

func newRunner(_ context.Context, _ SandboxSettings, grace time.Duration, _ []string, _ *slog.Logger) (runner.Process, error) {
	self, err := os.Executable()
	return runner.Process{Executable: self, Grace: grace}, err
}
