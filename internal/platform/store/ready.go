package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// minFreeBytes is room for the largest delivery. The probe's own write may fit where that would not.
	minFreeBytes = 32 << 20
	// probeInterval keeps callers, who need no token, from making a write each.
	probeInterval = time.Second
	// troubleLife is how long a write that the disk refused counts, as a quota shows in no other way.
	troubleLife = 15 * time.Second
)

// readiness is what Ready needs beside the connections.
type readiness struct {
	// dir holds the SQLite database, and needs minFree bytes.
	dir     string
	minFree uint64
	// written is when the probe last wrote, and refused when the disk last refused a transaction.
	written, refused atomic.Pointer[time.Time]
}

// Ready reports whether the database can store work: it answers, has room and takes a write.
func (s *Store) Ready(ctx context.Context) error {
	if err := cmp.Or(s.Ping(ctx), s.readiness.checkRoom()); err != nil {
		return err
	}
	if last := s.readiness.written.Load(); last != nil && time.Since(*last) < probeInterval {
		return nil
	}
	now := time.Now()
	_, err := s.Exec(ctx, `INSERT INTO ticks (name, ticked_at) VALUES ('readiness probe', $1)
		ON CONFLICT (name) DO UPDATE SET ticked_at = excluded.ticked_at`, now)
	if err != nil {
		return fmt.Errorf("write to the database: %w", err)
	}
	s.readiness.written.Store(&now)
	return nil
}

// observe takes the outcome of a transaction.
func (r *readiness) observe(err error) {
	if failure, is := errors.AsType[*sqlite.Error](err); is {
		// The higher bits say which operation failed.
		if code := failure.Code() & 0xff; code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR {
			r.refused.Store(new(time.Now()))
		}
	}
}

func (r *readiness) checkRoom() error {
	if last := r.refused.Load(); last != nil && time.Since(*last) < troubleLife {
		return fmt.Errorf("the disk of %s has just refused a write; check its room and its quota", r.dir)
	}
	if r.dir == "" {
		return nil
	}
	var disk syscall.Statfs_t
	if err := syscall.Statfs(r.dir, &disk); err != nil {
		return fmt.Errorf("measure the disk of %s: %w", r.dir, err)
	}
	// Some file systems report no size at all.
	if free := disk.Bavail * uint64(disk.Bsize); disk.Blocks > 0 && free < r.minFree {
		return fmt.Errorf("the disk of %s has %d MiB free, and needs %d; make room or enlarge it",
			r.dir, free>>20, r.minFree>>20)
	}
	return nil
}
