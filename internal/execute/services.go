package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"tfbot/internal/catalog"
	"tfbot/internal/run"
	"tfbot/internal/store"
)

// drawnSecret names the results that were drawn for an order. They last from its first plan until it is destroyed.
func drawnSecret(r *run.Run) string {
	return fmt.Sprintf("service-draws/%d/%s", r.Subject.Repo, r.Target.State)
}

// counterSecret names the last number that counter.next() gave out in a repository.
func counterSecret(r *run.Run) string {
	return fmt.Sprint("service-counter/", r.Subject.Repo)
}

// supplyOrder gives the plan of an instance or a binding what only the server has.
func (w *work) supplyOrder(ctx context.Context) (err error) {
	order := w.job.Order
	if order == nil {
		return nil
	}
	if order.Settings, err = w.Operator.Catalog(w.job.repo, w.job.ws.Name, order.Service.Name, order.Binding); err != nil {
		return err
	}
	w.job.Secrets = slices.Concat(w.job.Secrets, order.Settings.Secrets())
	return w.Store.Update(ctx, func(tx *store.Tx) error {
		stored, storedErr := secretJSON[catalog.Record](ctx, tx, drawnSecret(w.run))
		counter, counterErr := secretJSON[int64](ctx, tx, counterSecret(w.run))
		if err := errors.Join(storedErr, counterErr); err != nil {
			return err
		}
		if order.Drawn = order.Action().Draw(stored, w.Now(), &counter); maps.Equal(order.Drawn, stored) {
			return nil
		}
		return errors.Join(putSecretJSON(ctx, tx, drawnSecret(w.run), order.Drawn), putSecretJSON(ctx, tx, counterSecret(w.run), counter))
	})
}

// forgetDraws makes sure that an order which is destroyed and then placed again has new names and passwords.
func forgetDraws(ctx context.Context, tx *store.Tx, r *run.Run) error {
	if r.Status != run.Applied || !r.Target.Destroy || r.Options.Partial() {
		return nil
	}
	return tx.DeleteSecret(ctx, drawnSecret(r))
}

// secretJSON returns the zero value if there is no such secret.
func secretJSON[T catalog.Record | int64](ctx context.Context, tx *store.Tx, name string) (value T, err error) {
	data, err := tx.Secret(ctx, name)
	if errors.Is(err, run.ErrNotFound) {
		return value, nil
	} else if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

func putSecretJSON[T catalog.Record | int64](ctx context.Context, tx *store.Tx, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return tx.PutSecret(ctx, name, data)
}
