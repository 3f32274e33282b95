// Package workflow decides what runs next in a repository, and records it.
//
// One job at a time decides for a repository. It reads what is true now, so duplicate, late and missed webhooks and
// restarts all take the same path. It runs no task and writes nothing to GitHub but a reaction: it stores runs for
// the executor, and changes and notices for the reporter.
package workflow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"tfbot/internal/commits"
	"tfbot/internal/operator"
	"tfbot/internal/policy"
	"tfbot/internal/run"
	"tfbot/internal/store"
)

// GitHub is what the workflow asks of GitHub.
type GitHub interface {
	Repo(ctx context.Context, repo run.Repo) (run.Repo, error)
	Pull(ctx context.Context, repo run.Repo, number int) (run.Pull, error)
	OpenPulls(ctx context.Context, repo run.Repo) ([]run.Pull, error)
	PullsOfCommit(ctx context.Context, repo run.Repo, commit string) ([]run.Pull, error)
	BranchTip(ctx context.Context, repo run.Repo, branch string) (string, error)
	CanWrite(ctx context.Context, repo run.Repo, login string) (bool, error)
	Reviews(ctx context.Context, repo run.Repo, number int) ([]run.Review, error)
	ReviewDecision(ctx context.Context, repo run.Repo, number int) (string, error)
	InTeam(ctx context.Context, repo run.Repo, org, team, login string) (bool, error)
	React(ctx context.Context, repo run.Repo, comment int64) error
}

// Workflow runs decide jobs.
type Workflow struct {
	Store    *store.Store
	GitHub   GitHub
	Commits  *commits.Reader
	Operator *operator.File
	Policies *policy.Cache
	Allowed  func(run.Repo) bool
	PlanOnly func(run.Repo) bool
	Atlantis func(run.Repo) bool             // if set, where comments for Atlantis are commands
	Prepare  func(context.Context, run.Repo) // if set, hears that a plan is likely
	Alerts   bool                            // the operator has a webhook for them
	Now      func() time.Time
	NewID    func() string
	Log      *slog.Logger
}

// RandomID makes an ID for a run, an order or a notice.
func RandomID() string {
	return strings.ToLower(rand.Text()[:16])
}

// Decide takes every step that is due in the repository whose ID is key. It is a store.Handler.
// Each step is one transaction, and one that fails holds back only its own subject.
func (w *Workflow) Decide(ctx context.Context, key string) error {
	repo, err := strconv.ParseInt(key, 10, 64)
	if err != nil {
		return fmt.Errorf("a decide job's key is a repository's ID: %w", err)
	}
	hints, err := w.Store.PendingHints(ctx, repo)
	if err != nil {
		return err
	}
	p := &pass{Workflow: w, id: repo, pushers: map[int]string{}, started: map[run.Subject]int{}}
	for _, hint := range hints {
		if p.hinted = hint.Repo; hint.Kind == run.HintPull && hint.Actor != "" {
			p.pushers[hint.Pull] = hint.Actor
		}
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.headStart(ctx, hints, &asking)
	stuck, err := p.takeHints(ctx, hints)
	if stuck == nil {
		return err
	}
	return errors.Join(err, p.advanceAll(ctx, stuck))
}

// takeHints handles hints in order. It returns the subjects for which one failed: a later /apply must not overtake an earlier /cancel.
// If it cannot even tell that, it returns nil.
func (p *pass) takeHints(ctx context.Context, hints []run.Hint) (map[run.Subject]bool, error) {
	stuck := map[run.Subject]bool{}
	var errs []error
	for _, hint := range hints {
		subject, err := p.subjectOf(ctx, hint)
		if err != nil {
			return nil, err
		} else if subject != (run.Subject{}) && stuck[subject] {
			continue
		}
		err = p.step(ctx, func() error {
			p.write(func(tx *store.Tx) error { return tx.FinishHint(ctx, hint.Key) })
			return p.takeHint(ctx, hint, subject)
		})
		if err != nil {
			stuck[subject] = true
			errs = append(errs, fmt.Errorf("%s hint %s: %w", hint.Kind, hint.Key, err))
		}
	}
	return stuck, errors.Join(errs...)
}

// subjectOf is zero for a hint about no pull request, and no issue of the bot's.
func (p *pass) subjectOf(ctx context.Context, hint run.Hint) (run.Subject, error) {
	switch {
	case hint.Pull != 0:
		return run.PullSubject(p.id, hint.Pull), nil
	case hint.Issue != 0:
		subject, err := p.Store.IssueSubject(ctx, p.id, hint.Issue)
		return subject, ignoreNotFound(err)
	}
	return run.Subject{}, nil
}

func (p *pass) takeHint(ctx context.Context, hint run.Hint, subject run.Subject) error {
	// These are for when things go wrong, so they wait for nothing on GitHub.
	switch hint.Kind {
	case run.HintCancel:
		return p.cancelRun(ctx, hint)
	case run.HintUnlock:
		return p.freeLock(ctx, hint)
	default:
	}
	if err := p.identify(ctx, hint); err != nil || p.repo.Removed {
		return err
	}
	switch hint.Kind {
	case run.HintPull:
		c, err := p.refreshPull(ctx, hint.Pull)
		if err == nil {
			err = p.noteApprovers(ctx, c)
		}
		return ignoreNotFound(err)
	case run.HintPush:
		return p.pushed(ctx, hint.Branch)
	case run.HintGroup:
		return p.refreshGroup(ctx, hint)
	case run.HintComment:
		return p.comment(ctx, hint, subject)
	case run.HintDrift:
		return p.checkDrift(ctx, hint)
	case run.HintButton:
		return p.button(ctx, hint)
	case run.HintRepo:
		return p.compareWithGitHub(ctx)
	}
	return nil
}

// advanceAll moves on whatever can move with no news from GitHub.
func (p *pass) advanceAll(ctx context.Context, stuck map[run.Subject]bool) error {
	if err := p.load(ctx); err != nil || p.repo.Repo.ID == 0 {
		return err
	}
	changes, err := p.activeChanges(ctx)
	if err != nil {
		return err
	}
	var errs []error
	// Merges that needed no apply are settled first, as the orders behind them depend on it.
	for _, c := range changes {
		if c.Landed.Seq > 0 {
			errs = append(errs, p.onChange(ctx, c.Subject, p.settleAll))
		}
	}
	for _, id := range p.ownOrders() {
		errs = append(errs, p.step(ctx, func() error { return p.advanceOrder(ctx, id, stuck) }))
	}
	if changes, err = p.activeChanges(ctx); err != nil {
		return errors.Join(append(errs, err)...)
	}
	for _, c := range changes {
		errs = append(errs, p.onChange(ctx, c.Subject, p.advanceChange))
	}
	if errors.Join(errs...) != nil {
		// A step that failed has dropped the view, changes and all.
		if _, err := p.activeChanges(ctx); err != nil {
			return errors.Join(append(errs, err)...)
		}
	}
	errs = append(errs, p.step(ctx, func() error { return p.updateConditions(ctx) }))
	errs = append(errs, p.step(ctx, func() error { return p.takeInventory(ctx) }))
	return errors.Join(errs...)
}

func (p *pass) onChange(ctx context.Context, subject run.Subject, do func(context.Context, *run.Change) error) error {
	return p.step(ctx, func() error {
		c, err := p.change(ctx, subject)
		if err == nil {
			err = p.loadRuns(ctx, c)
		}
		if err == nil {
			err = do(ctx, c)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", subject.Key(), err)
		}
		return nil
	})
}

// activeChanges lists the changes that are not done, in the order of the branch's history and then the open ones.
func (p *pass) activeChanges(ctx context.Context) ([]*run.Change, error) {
	if err := p.load(ctx); err != nil {
		return nil, err
	}
	changes, err := p.Store.ActiveChanges(ctx, p.id)
	if err != nil {
		return nil, err
	}
	for i, stored := range changes {
		changes[i] = p.changes.adopt(stored.Subject, stored)
	}
	p.holdsActive = true
	slices.SortFunc(changes, inBranchOrder)
	return changes, nil
}

func inBranchOrder(a, b *run.Change) int {
	return cmp.Or(cmp.Compare(uint64(a.Landed.Seq-1), uint64(b.Landed.Seq-1)), cmp.Compare(a.Subject.Key(), b.Subject.Key()))
}

func ignoreNotFound(err error) error {
	if errors.Is(err, run.ErrNotFound) {
		return nil
	}
	return err
}
