package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"sync"
	"time"
)

const flushAfter = 500 * time.Millisecond

// AppendBlob starts a blob afresh, for a log. What is written can be read within a second. The writer outlives
// ctx, because the end of a cancelled run's log is the part that people want. It is safe for concurrent use.
func (s *Store) AppendBlob(ctx context.Context, key string) (io.WriteCloser, error) {
	draft := &Draft{store: s, id: rand.Text()}
	if err := s.Update(ctx, func(tx *Tx) error { return tx.publish(ctx, key, draft) }); err != nil {
		return nil, fmt.Errorf("store %s: %w", key, err)
	}
	return &appender{ctx: context.WithoutCancel(ctx), store: s, key: key, id: draft.id}, nil
}

type appender struct {
	ctx     context.Context
	store   *Store
	key, id string

	mu      sync.Mutex
	chunks  int64
	pending []byte
	timer   *time.Timer // set while a flush is due
	closed  bool
}

func (a *appender) Write(p []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return 0, errClosed
	}
	for written := 0; written < len(p); {
		if len(a.pending) == chunkSize {
			if err := a.flush(); err != nil {
				return written, err
			}
		}
		n := min(len(p)-written, chunkSize-len(a.pending))
		a.pending = append(a.pending, p[written:written+n]...)
		written += n
		if a.timer == nil {
			a.timer = time.AfterFunc(flushAfter, a.flushLate)
		}
	}
	return len(p), nil
}

// flushLate keeps the bytes if it fails. The next Write or Close tries again, and has someone to tell.
func (a *appender) flushLate() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.timer = nil
	if !a.closed {
		_ = a.flush()
	}
}

func (a *appender) flush() error {
	if len(a.pending) == 0 {
		return nil
	}
	err := a.store.Update(a.ctx, func(tx *Tx) error {
		if err := tx.writeChunk(a.ctx, a.id, a.chunks, a.pending); err != nil {
			return err
		}
		return tx.putManifest(a.ctx, manifest{Key: a.key, ID: a.id, Chunks: a.chunks + 1})
	})
	if err != nil {
		return fmt.Errorf("store %s: %w", a.key, err)
	}
	a.chunks++
	a.pending = a.pending[:0]
	return nil
}

func (a *appender) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.timer.Stop()
	}
	a.closed = true
	return a.flush()
}
