package main

import (
	"context"
	"log/slog"
	"os"

	"tfbot/internal/server"
)

type serveCmd struct {
	storageFlags
	server.Settings
	LogLevel slog.Level `env:"TFBOT_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
}

// Run serves until the process is told to stop.
func (c *serveCmd) Run(ctx context.Context) error {
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: c.LogLevel}))
	s, err := server.New(ctx, c.Settings, c.DataDir, c.open, log)
	if err != nil {
		return err
	}
	return s.Run(ctx)
}
