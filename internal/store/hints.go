package store

import (
	"context"

	"tfbot/internal/run"
)

// AddHints stores the hints whose keys are new, and in the same transaction asks for a decision on their repositories.
func (s *Store) AddHints(ctx context.Context, hints []run.Hint) error {
	if len(hints) == 0 {
		return nil
	}
	return s.Update(ctx, func(tx *Tx) error { return tx.AddHints(ctx, hints) })
}

// AddHints is Store.AddHints within a transaction.
func (tx *Tx) AddHints(ctx context.Context, hints []run.Hint) error {
	for _, hint := range hints {
		data, err := tx.sealRecord(ctx, hint)
		if err != nil {
			return err
		}
		added, err := tx.changed(ctx, `INSERT INTO hints (doc, key, repo, created_at, pending, seq) VALUES ($1, $2, $3, $4, TRUE, `+nextSeq("hints")+`)
			ON CONFLICT (key) DO NOTHING`, data, hint.Key, hint.Repo.ID, tx.millis())
		if added {
			err = tx.Enqueue(ctx, run.DecideJob(hint.Repo.ID))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// PendingHints lists a repository's unfinished hints, oldest first.
func (r reads) PendingHints(ctx context.Context, repo int64) ([]run.Hint, error) {
	return docs[run.Hint](ctx, r.session, `SELECT doc FROM hints WHERE repo = $1 AND pending ORDER BY seq`, repo)
}

// CountPendingHints counts, in all repositories, the unfinished hints whose keys have a prefix.
func (r reads) CountPendingHints(ctx context.Context, prefix string) (int, error) {
	return value[int](ctx, r.session, `SELECT COUNT(*) FROM hints WHERE pending AND key LIKE $1`, prefix+"%")
}

// HintPending reports whether a hint is yet to be acted on.
func (r reads) HintPending(ctx context.Context, key string) (bool, error) {
	return value[bool](ctx, r.session, `SELECT pending FROM hints WHERE key = $1`, key)
}

// FinishHint records that a hint has been acted on. Its key is remembered, so that a redelivery is ignored.
func (tx *Tx) FinishHint(ctx context.Context, key string) error {
	return tx.exec(ctx, `UPDATE hints SET pending = FALSE WHERE key = $1`, key)
}
