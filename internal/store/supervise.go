package store

import (
	"context"
	"errors"
	"time"
)

const superviseInterval = 5 * time.Second

// supervise keeps the hold on the database and rescues lost tickets until the workers are to stop, then stops them.
func (w *Workers) supervise(held hold) {
	defer close(w.done)
	var suspects map[int64]bool
	for pause(w.ctx, w.store.checkEvery) {
		if held = w.keepHold(held); held == nil {
			continue
		}
		var err error
		if suspects, err = w.rescue(suspects); err != nil && w.ctx.Err() == nil {
			w.log.Error("cannot look for lost jobs", "error", err)
		}
	}
	w.err = w.client.Stop(context.WithoutCancel(w.ctx))
	w.timers.Wait()
	if cause := context.Cause(w.ctx); errors.Is(cause, ErrInUse) {
		w.err = cause
	}
	if held != nil {
		// Whatever goes wrong in releasing it, the file or the connection is closed.
		_ = held.release()
	}
}

// keepHold takes the hold again if it was lost, as it is when PostgreSQL restarts. It returns nil if it could not.
func (w *Workers) keepHold(held hold) hold {
	if held != nil {
		if held.intact(context.WithoutCancel(w.ctx)) {
			return held
		}
		_ = held.release()
	}
	held, err := w.store.acquire(w.ctx, serverLock, holdPatience)
	if errors.Is(err, ErrInUse) {
		w.log.Error("stopping all work", "error", err)
		w.cancel(err)
	} else if err != nil && w.ctx.Err() == nil {
		w.log.Error("cannot renew the hold on the database", "error", err)
	}
	return held
}

// rescue replaces tickets that River has handed out but no worker has, which happens if the database's answer to a
// fetch is lost. A ticket is only a suspect the first time, since it may be on its way to a worker.
func (w *Workers) rescue(suspects map[int64]bool) (map[int64]bool, error) {
	taken, err := w.store.jobs(w.ctx, `WHERE NOT resting AND ticket NOT IN (SELECT id FROM river_job WHERE state = 'available')`)
	if err != nil {
		return nil, err
	}
	next := map[int64]bool{}
	for _, row := range taken {
		if _, inHand := w.working.Load(row.ticket); inHand {
			continue
		}
		if !suspects[row.ticket] {
			next[row.ticket] = true
		} else if err := w.store.replaceTicket(w.ctx, row.Job, row.ticket); err != nil {
			return nil, err
		}
	}
	return next, nil
}
