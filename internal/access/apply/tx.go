package apply

import (
	"context"
	"errors"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Tx is a transaction of the apply path. Only one runs at a time, on either database and
// across replicas, so what it has read stays true until it ends.
type Tx struct {
	tables
	// Store is for queueing follow-up jobs, and for tables other than those of resources.
	Store *store.Tx
	// Now is the time of everything that the transaction writes.
	Now time.Time

	service  *Service
	refusals []resource.AuditEvent
}

// Transact runs work in a new transaction.
func (s *Service) Transact(ctx context.Context, work func(tx *Tx) error) error {
	tx := &Tx{}
	err := s.store.Write(ctx, func(begun *store.Tx) error {
		if err := begun.Lock(ctx, "resources"); err != nil {
			return err
		}
		tx = &Tx{tables: tables{store.ResourcesIn(begun)}, Store: begun, Now: s.Now(), service: s}
		return work(tx)
	})
	s.auditRefusals(ctx, tx.refusals...)
	return err
}

// Transact undoes what work wrote if it fails, and leaves the transaction usable.
func (tx *Tx) Transact(ctx context.Context, work func(tx *Tx) error) error {
	if _, err := tx.Store.Exec(ctx, `SAVEPOINT nested`); err != nil {
		return err
	}
	failure := work(tx)
	if failure != nil {
		if _, err := tx.Store.Exec(ctx, `ROLLBACK TO SAVEPOINT nested`); err != nil {
			return errors.Join(failure, err)
		}
	}
	if _, err := tx.Store.Exec(ctx, `RELEASE SAVEPOINT nested`); err != nil {
		return errors.Join(failure, err)
	}
	return failure
}

// Audit records something that was done to no stored resource, such as the staging of a write.
func (tx *Tx) Audit(
	ctx context.Context, subject resource.Subject, source string, what resource.Permission, outcome, detail string,
) error {
	_, err := tx.stored.Append(ctx, newEvent(tx.Now, subject, source, what, outcome, detail))
	return err
}

// put stores an object as the version that its audit event makes.
func (tx *Tx) put(ctx context.Context, object resource.Object, event resource.AuditEvent) error {
	version, err := tx.stored.Append(ctx, event)
	if err != nil {
		return err
	}
	return tx.stored.Put(ctx, object, version)
}

func newEvent(
	now time.Time, subject resource.Subject, source string, what resource.Permission, outcome, detail string,
) resource.AuditEvent {
	return resource.AuditEvent{
		Time: now, Subject: subject.String(), Source: source,
		Verb: what.Verb, Kind: what.Kind, Namespace: what.Namespace, Name: what.Name, Outcome: outcome, Detail: detail,
	}
}
