package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"tfbot/internal/state"
	"tfbot/internal/store"
)

// storageFlags say where the server keeps its data.
type storageFlags struct {
	DataDir     string `name:"data-dir" env:"TFBOT_DATA_DIR" default:"tfbot-data" placeholder:"DIR" help:"The server's data directory."`
	DatabaseURL string `name:"database-url" env:"TFBOT_DATABASE_URL" placeholder:"URL" help:"A postgres:// URL. Without one, SQLite in the data directory."`
}

// open opens the database, and creates it if there is none.
func (f storageFlags) open(ctx context.Context) (*store.Store, error) {
	return f.connect(ctx, false)
}

// withExisting runs fn on a database that a server has made.
func (f storageFlags) withExisting(ctx context.Context, fn func(*store.Store) error) error {
	s, err := f.connect(ctx, true)
	if err != nil {
		return err
	}
	return errors.Join(fn(s), s.Close())
}

func (f storageFlags) connect(ctx context.Context, mustExist bool) (*store.Store, error) {
	s, err := store.Open(ctx, f.options(mustExist))
	return s, f.explain(err)
}

// options takes the key from a variable alone. It has no flag, since other processes can read those.
func (f storageFlags) options(mustExist bool) store.Options {
	return store.Options{URL: f.DatabaseURL, Dir: f.DataDir, Key: os.Getenv(store.KeyVariable), MustExist: mustExist}
}

// explain names the setting that an error from opening the database is about.
func (f storageFlags) explain(err error) error {
	switch {
	case err == nil, errors.Is(err, store.ErrKey):
		return err
	case errors.Is(err, store.ErrNoDatabase):
		return fmt.Errorf("%w; give this command the TFBOT_DATA_DIR (--data-dir) or TFBOT_DATABASE_URL that the server has", err)
	case f.DatabaseURL != "":
		return fmt.Errorf("TFBOT_DATABASE_URL: %w", err)
	}
	return fmt.Errorf("TFBOT_DATA_DIR %q: %w", f.DataDir, err)
}

type stateCmd struct {
	Pull     statePullCmd     `cmd:"" help:"Print a workspace's state."`
	Push     statePushCmd     `cmd:"" help:"Replace a workspace's state with a file. Earlier versions are kept."`
	Versions stateVersionsCmd `cmd:"" help:"List the saved versions of a workspace's state."`
	Rescued  stateRescuedCmd  `cmd:"" help:"Print the state that a run's Terraform could not save."`
}

type workspaceArgs struct {
	Repo      string `arg:"" help:"The repository, as owner/name."`
	Workspace string `arg:"" help:"The workspace's name."`
}

func (a workspaceArgs) named() state.Workspace {
	return state.Workspace{Repo: a.Repo, Name: a.Workspace}
}

type statePullCmd struct {
	storageFlags
	workspaceArgs
	Number int `placeholder:"N" help:"An earlier version, from 'tfbot state versions'."`
}

// Run prints the state.
func (c *statePullCmd) Run(ctx context.Context, out io.Writer) error {
	return c.withExisting(ctx, func(s *store.Store) error { return c.named().Pull(ctx, s, c.Number, out) })
}

type statePushCmd struct {
	storageFlags
	workspaceArgs
	File  string `arg:"" help:"A state file, or - for standard input."`
	Force bool   `help:"Push even another lineage, an older serial, or the same serial with other content."`
}

// Run pushes the file.
func (c *statePushCmd) Run(ctx context.Context, out io.Writer) error {
	file := os.Stdin
	if c.File != "-" {
		var err error
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > state.MaxSize {
		return state.ErrTooLarge
	}
	err := c.withExisting(ctx, func(s *store.Store) error { return c.named().Push(ctx, s, file, c.Force, out) })
	if errors.Is(err, state.ErrUnsafe) {
		return fmt.Errorf("%w; --force pushes it all the same, and keeps the stored version", err)
	}
	return err
}

type stateVersionsCmd struct {
	storageFlags
	workspaceArgs
}

// Run lists the versions.
func (c *stateVersionsCmd) Run(ctx context.Context, out io.Writer) error {
	return c.withExisting(ctx, func(s *store.Store) error {
		versions, err := c.named().Versions(ctx, s)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) // it writes nothing before Flush
		_, _ = fmt.Fprintln(table, "NUMBER\tSAVED\tSERIAL\tBYTES\tRUN")
		for _, v := range versions {
			_, _ = fmt.Fprintf(table, "%d\t%s\t%d\t%d\t%s\n", v.Number, v.CreatedAt.UTC().Format(time.RFC3339), v.Serial, v.Size, cmp.Or(v.Run, "(pushed)"))
		}
		return table.Flush()
	})
}

type stateRescuedCmd struct {
	storageFlags
	ID string `arg:"" name:"run" help:"The run's ID, from the pull request's comment."`
}

// Run prints the run's errored.tfstate.
func (c *stateRescuedCmd) Run(ctx context.Context, out io.Writer) error {
	return c.withExisting(ctx, func(s *store.Store) error { return state.Rescued(ctx, s, c.ID, out) })
}

type logsCmd struct {
	storageFlags
	ID   string `arg:"" name:"run" help:"The run's ID, from the pull request's comment."`
	Plan bool   `help:"Print the whole plan instead of the tasks' output."`
}

// Run prints the run's logs or its plan.
func (c *logsCmd) Run(ctx context.Context, out io.Writer) error {
	show := state.Logs
	if c.Plan {
		show = state.PlanText
	}
	return c.withExisting(ctx, func(s *store.Store) error { return show(ctx, s, c.ID, out) })
}
