package state

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"tfbot/internal/run"
	"tfbot/internal/store"
)

var errBadToken = &refusal{http.StatusUnauthorized, "the password is wrong, or its run has ended"}

// Grant makes credentials that open the run's state alone, for as long as the run is active under its present lease,
// restarts included. With write, they also outlive the lease while the run is Applying, because a Terraform whose
// server died may still be saving.
func (b *Backend) Grant(ctx context.Context, r *run.Run, write bool) (path, username, password string, err error) {
	password = rand.Text()
	token := store.StateToken{Hash: hashPassword(password), State: r.Target.State, Run: r.ID, Lease: r.Lease, Write: write}
	if err := b.store.Update(ctx, func(tx *store.Tx) error { return tx.AddStateToken(ctx, token) }); err != nil {
		return "", "", "", fmt.Errorf("grant access to the state: %w", err)
	}
	return pathPrefix + url.PathEscape(token.State), "tfbot", password, nil
}

// hashPassword needs no salt or stretching, because a password is 128 random bits.
func hashPassword(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:])
}

func (b *Backend) authenticate(r *http.Request) (store.StateToken, error) {
	_, password, _ := r.BasicAuth()
	token, err := b.store.StateToken(r.Context(), hashPassword(password))
	switch {
	case errors.Is(err, run.ErrNotFound):
		return token, errBadToken
	case err != nil:
		return token, err
	case r.URL.Path != pathPrefix+token.State:
		return token, &refusal{http.StatusForbidden, "the password is for another state"}
	}
	return token, requireLive(r.Context(), b.store, token)
}

// records is the store, or a transaction on it.
type records interface {
	Run(ctx context.Context, id string) (*run.Run, error)
	StateLock(ctx context.Context, state string) (*store.StateLock, error)
}

func requireLive(ctx context.Context, db records, token store.StateToken) error {
	r, err := db.Run(ctx, token.Run)
	if errors.Is(err, run.ErrNotFound) || err == nil && !live(token, r) {
		return errBadToken
	}
	return err
}

func live(token store.StateToken, r *run.Run) bool {
	return r.Status.Active() && r.Lease == token.Lease || token.Write && r.Status == run.Applying
}
