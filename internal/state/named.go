package state

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"tfbot/internal/config"
	"tfbot/internal/run"
	"tfbot/internal/store"
)

// Workspace is a kept state as an operator names it.
type Workspace struct {
	Repo string // owner/name
	Name string
}

// keptKey is the State.Key that package workspace gives a workspace with no backend.
func keptKey(name string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", len(name), name))
	return "kept:" + hex.EncodeToString(sum[:20])
}

func findRepo(ctx context.Context, s *store.Store, fullName string) (run.Repo, error) {
	found, err := s.RepoNamed(ctx, strings.TrimSpace(fullName))
	if err == nil {
		return found.Repo, nil
	}
	if !errors.Is(err, run.ErrNotFound) {
		return run.Repo{}, err
	}
	all, err := s.Repos(ctx)
	if err != nil {
		return run.Repo{}, err
	}
	var known []string
	for _, tracked := range all {
		known = append(known, tracked.Repo.FullName())
	}
	return run.Repo{}, fmt.Errorf("repository %q: %w; %s", fullName, run.ErrNotFound,
		listing("tfbot knows", known, "tfbot knows none yet: install the App on it and start `tfbot serve`"))
}

// findName takes a name as it is, or else as a shell completes a directory: "./envs/app/". If neither is known,
// the result has only that tidied Name.
func findName(names []store.StateName, typed string) (name store.StateName, known bool) {
	tidy := strings.TrimSpace(typed)
	if tidy != "" {
		tidy = config.NameOf(path.Clean(tidy))
	}
	for _, want := range []string{typed, tidy} {
		if i := slices.IndexFunc(names, func(n store.StateName) bool { return n.Name == want }); i >= 0 {
			return names[i], true
		}
	}
	return store.StateName{Name: tidy}, false
}

func knownNames(names []store.StateName) string {
	var known []string
	for _, name := range names {
		known = append(known, name.Name)
	}
	return listing("tfbot keeps state for", known, "tfbot keeps no other state for this repository")
}

func listing(lead string, items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	slices.Sort(items)
	return lead + ":\n  " + strings.Join(slices.Compact(items), "\n  ")
}

// Versions lists the saved versions of the workspace's state, oldest first. There is at least one.
func (ws Workspace) Versions(ctx context.Context, s *store.Store) ([]store.StateVersion, error) {
	repo, err := findRepo(ctx, s, ws.Repo)
	if err != nil {
		return nil, err
	}
	names, err := s.StateNames(ctx, repo.ID)
	if err != nil {
		return nil, err
	}
	name, known := findName(names, ws.Name)
	if !known {
		return nil, fmt.Errorf("workspace %q of %s: %w; %s", ws.Name, repo.FullName(), run.ErrNotFound, knownNames(names))
	}
	versions, err := s.StateVersions(ctx, name.State)
	if err == nil && len(versions) == 0 {
		err = fmt.Errorf("the state of %q: %w: nothing has been applied or pushed to it yet", name.Name, run.ErrNotFound)
	}
	return versions, err
}

// Pull writes one version of the workspace's state. Number 0 is the current one.
func (ws Workspace) Pull(ctx context.Context, s *store.Store, number int, w io.Writer) error {
	versions, err := ws.Versions(ctx, s)
	if err != nil {
		return err
	}
	if number < 0 || number > len(versions) {
		return fmt.Errorf("version %d of %q: %w: its versions are 1 to %d", number, ws.Name, run.ErrNotFound, len(versions))
	}
	if number == 0 {
		number = len(versions)
	}
	return copyBlob(ctx, s, versions[number-1].Blob(), w)
}

// Push is the package's Push for an operator, and tells them on out what it did. It makes a state for a name that
// has none, refuses while an apply runs, and puts the workspace's saved plans out of date.
func (ws Workspace) Push(ctx context.Context, s *store.Store, r io.Reader, force bool, out io.Writer) error {
	repo, err := findRepo(ctx, s, ws.Repo)
	if err != nil {
		return err
	}
	var (
		names []store.StateName
		name  store.StateName
		known bool
	)
	err = push(ctx, s, r, force, func(tx *store.Tx) (_ string, err error) {
		if names, err = tx.StateNames(ctx, repo.ID); err != nil {
			return "", err
		}
		if name, known = findName(names, ws.Name); !known {
			if name, err = addName(ctx, tx, repo.ID, name.Name); err != nil {
				return "", err
			}
		}
		return name.State, changeByHand(ctx, tx, repo.ID, name.State)
	})
	if err != nil {
		return err
	}
	message := fmt.Sprintf("Pushed the state of %q in %s.\n", name.Name, repo.FullName())
	if !known {
		message += fmt.Sprintf("That name was new, so a state was created for it. A workspace with that name and no backend will use it.\n"+
			"In case the name is misspelt: %s\n", knownNames(names))
	}
	_, err = io.WriteString(out, message)
	return err
}

func addName(ctx context.Context, tx *store.Tx, repo int64, name string) (store.StateName, error) {
	if name == "" {
		return store.StateName{}, errors.New("the workspace's name is empty")
	}
	if err := config.CheckName(name); err != nil {
		return store.StateName{}, err
	}
	added := store.StateName{Key: keptKey(name), Name: name, State: "kept:" + rand.Text()}
	return added, tx.AddStateName(ctx, repo, added)
}

// changeByHand records that a state is changing outside any apply, unless one is running.
func changeByHand(ctx context.Context, tx *store.Tx, repo int64, state string) error {
	locks, err := tx.Locks(ctx)
	if err != nil {
		return err
	}
	for _, lock := range locks {
		if lock.State == state && lock.Order != "" {
			return fmt.Errorf("%w: %s is applying to it; push when that has ended", ErrLocked, lock.Holder.Link())
		}
	}
	ledger, err := tx.Ledger(ctx, repo, state)
	if err != nil {
		return err
	}
	ledger.Generation++
	return tx.PutLedger(ctx, ledger)
}
