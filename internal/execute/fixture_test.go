package execute

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tfbot/internal/commits"
	"tfbot/internal/git"
	"tfbot/internal/git/gittest"
	"tfbot/internal/run"
	"tfbot/internal/runner"
	"tfbot/internal/state"
	"tfbot/internal/store"
	"tfbot/internal/store/storetest"
)

const runID = "r1"

type operation func(ctx context.Context, job runner.Job, emit func(run.Event)) (runner.Result, error)

// world is an Executor with one queued run. It is its own Runner and GitHub.
type world struct {
	*Executor
	t        *testing.T
	on       map[runner.Op]operation
	ran      []runner.Op
	tokenErr error
	infra    *gittest.Repo
}

func newWorld(t *testing.T, tune ...func(*store.Options)) *world {
	t.Parallel()
	options := storetest.SQLiteOptions(t)
	for _, change := range tune {
		change(&options)
	}
	db, log := storetest.Open(t, options), slog.New(slog.DiscardHandler)
	remote := gittest.NewServer(t, "")
	infra := remote.Repo("infra")
	commit := infra.Commit(map[string]string{"app/main.tf": `resource "terraform_data" "a" {}`})
	mirrors := git.NewMirrors(t.TempDir())
	t.Cleanup(func() { require.NoError(t, mirrors.Close()) })

	w := &world{t: t, infra: infra}
	w.on = map[runner.Op]operation{runner.OpPlan: w.planWell}
	w.Executor = New(Options{
		Store: db, GitHub: w, Runner: w, State: state.NewBackend(db, log), WorkDir: t.TempDir(), Now: time.Now, Log: log,
		Commits: commits.NewReader(mirrors, func(run.Repo) git.Remote { return git.Remote{URL: remote.URL + "/infra"} }),
	})
	w.update(func(tx *store.Tx) error {
		return tx.PutRepo(t.Context(), &run.Tracked{Repo: run.Repo{ID: 1, Owner: "acme", Name: "infra"}})
	})
	w.insert(run.Run{ID: runID, Status: run.Queued, Target: run.Target{State: "s", Name: "app", Revision: run.Revision{Commit: commit}}})
	return w
}

func (w *world) URL() string { return "https://example.com" }

func (w *world) RunToken(context.Context, run.Repo, func(run.Repo) bool) (string, error) {
	return "token", w.tokenErr
}

func (w *world) Run(ctx context.Context, job runner.Job, emit func(run.Event)) (runner.Result, error) {
	w.ran = append(w.ran, job.Op)
	if do := w.on[job.Op]; do != nil {
		return do(ctx, job, emit)
	}
	return runner.Result{Aftermath: &run.Aftermath{}}, nil
}

func (w *world) planWell(_ context.Context, job runner.Job, emit func(run.Event)) (runner.Result, error) {
	emit(run.Event{Task: run.PlanTask})
	emit(run.Event{Output: []byte("1 to add\n")})
	for _, artifact := range []run.Artifact{run.PlanFile, run.PlanText, run.PlanJSON, run.LockFile, run.TaskFiles} {
		w.write(runner.ArtifactPath(job.Dir, artifact), "the "+string(artifact))
	}
	return runner.Result{Plan: &run.Plan{HasChanges: true}}, nil
}

func failure(message string) runner.Result {
	return runner.Result{Failure: &run.Failure{Message: message}, Aftermath: &run.Aftermath{}}
}

func (w *world) write(path, content string) {
	require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w.t, os.WriteFile(path, []byte(content), 0o600))
}

func (w *world) update(fn func(*store.Tx) error) {
	require.NoError(w.t, w.Store.Update(w.t.Context(), fn))
}

func (w *world) insert(r run.Run) {
	r.Subject, r.CreatedAt = run.PullSubject(1, 1), time.Now()
	w.update(func(tx *store.Tx) error { return tx.InsertRun(w.t.Context(), &r) })
}

func (w *world) edit(change func(*run.Run)) {
	w.update(func(tx *store.Tx) error {
		_, err := tx.UpdateRun(w.t.Context(), runID, func(r *run.Run) error { change(r); return nil })
		return err
	})
}

func (w *world) stored() *run.Run {
	r, err := w.Store.Run(w.t.Context(), runID)
	require.NoError(w.t, err)
	return r
}

// execute runs the job, which must leave the run in the given status.
func (w *world) execute(want run.Status) *run.Run {
	w.t.Helper()
	require.NoError(w.t, w.Execute(w.t.Context(), runID))
	r := w.stored()
	require.Equal(w.t, want, r.Status, "%+v", r.Failure)
	return r
}

// consent plans the run and queues its apply.
func (w *world) consent() {
	w.execute(run.Planned)
	w.edit(func(r *run.Run) { require.NoError(w.t, r.QueueApply("writer")) })
	w.ran = nil
}

func (w *world) blob(artifact run.Artifact) string {
	w.t.Helper()
	blob, err := w.Store.OpenBlob(w.t.Context(), artifact.Blob(runID))
	require.NoError(w.t, err)
	content, err := io.ReadAll(blob)
	require.NoError(w.t, err)
	require.NoError(w.t, blob.Close())
	return string(content)
}

// reopen starts again on the same database, as after a restart.
func (w *world) reopen(options store.Options) {
	w.Store = storetest.Open(w.t, options)
	w.State = state.NewBackend(w.Store, w.Log)
}
