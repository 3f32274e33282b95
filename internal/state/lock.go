package state

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"tfbot/internal/run"
	"tfbot/internal/store"
)

const maxLockSize = 64 << 10

// LockID is the ID of Terraform's lock on a state, or "" if there is none.
func (b *Backend) LockID(ctx context.Context, state string) (string, error) {
	held, err := b.store.StateLock(ctx, state)
	if held == nil {
		return "", err
	}
	return held.ID, nil
}

// ForceUnlock frees Terraform's lock on a state. It returns run.ErrNotFound unless that very lock is held.
func (b *Backend) ForceUnlock(ctx context.Context, state, lockID string) error {
	return b.store.Update(ctx, func(tx *store.Tx) error {
		held, err := tx.StateLock(ctx, state)
		if err != nil {
			return err
		}
		if held == nil || held.ID != lockID {
			return fmt.Errorf("state lock %q: %w", lockID, run.ErrNotFound)
		}
		return tx.PutStateLock(ctx, state, nil)
	})
}

func (b *Backend) lock(r *http.Request, token store.StateToken) error {
	return b.setLock(r, token, true)
}

func (b *Backend) unlock(r *http.Request, token store.StateToken) error {
	return b.setLock(r, token, false)
}

// setLock succeeds again if it is repeated, as Terraform does when an answer is lost.
func (b *Backend) setLock(r *http.Request, token store.StateToken, locked bool) error {
	ctx := r.Context()
	body, err := io.ReadAll(io.LimitReader(r.Body, maxLockSize+1))
	var info struct{ ID string }
	if err != nil || len(body) > maxLockSize || json.Unmarshal(body, &info) != nil || info.ID == "" {
		// `terraform force-unlock` sends no body, so it would free whichever lock is held by then.
		return &refusal{http.StatusBadRequest, "the body must be a lock's JSON, with its ID and under 64 KiB; " +
			"to free a lock that was left behind, comment `/unlock --state LOCK_ID`"}
	}
	return b.update(ctx, token, func(tx *store.Tx) error {
		held, err := tx.StateLock(ctx, token.State)
		switch {
		case err != nil:
			return err
		case held != nil && held.ID != info.ID:
			return &refusal{http.StatusLocked, string(held.Info)} // Terraform shows the holder from this
		case locked:
			return tx.PutStateLock(ctx, token.State, &store.StateLock{ID: info.ID, Run: token.Run, Info: body})
		}
		return tx.PutStateLock(ctx, token.State, nil)
	})
}

func requireLock(ctx context.Context, db records, state, lockID string) error {
	held, err := db.StateLock(ctx, state)
	if err == nil && (held == nil || held.ID != lockID) {
		return &refusal{http.StatusConflict, "saving needs the ID of the lock that is held on the state"}
	}
	return err
}
