package queue

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// wakingDriver replaces River's notifications through the database with ones inside the process,
// sent after the commit. River's own are polled on SQLite, and on PostgreSQL they serialise commits,
// are dropped when close together and do not pass through connection poolers.
type wakingDriver struct {
	riverdriver.Driver[*sql.Tx]
	wakes chan string
}

func newWakingDriver(s *store.Store) *wakingDriver {
	driver := &wakingDriver{Driver: riverdatabasesql.New(s.Pool()), wakes: make(chan string, 1024)}
	if s.Dialect() == store.SQLite {
		driver.Driver = riversqlite.New(s.Pool())
	}
	return driver
}

// wake makes this process look into a queue after delay. Polling covers what it passes over.
func (d *wakingDriver) wake(queueName string, delay time.Duration) {
	switch {
	case delay > 10*pollInterval:
	case delay > 0:
		// SQLite rounds a job's time to the millisecond.
		time.AfterFunc(delay+2*time.Millisecond, func() { d.wake(queueName, 0) })
	default:
		select {
		case d.wakes <- queueName:
		default:
		}
	}
}

func (d *wakingDriver) SupportsListener() bool     { return true }
func (d *wakingDriver) SupportsListenNotify() bool { return false }

func (d *wakingDriver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener {
	return listener(d.wakes)
}

type listener <-chan string

func (listener) Close(context.Context) error            { return nil }
func (listener) Connect(context.Context) error          { return nil }
func (listener) Listen(context.Context, string) error   { return nil }
func (listener) Unlisten(context.Context, string) error { return nil }
func (listener) Ping(context.Context) error             { return nil }
func (listener) Schema() string                         { return "" }
func (listener) SetAfterConnectExec(string)             {}

func (l listener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case queueName := <-l:
		return &riverdriver.Notification{Topic: "river_insert", Payload: fmt.Sprintf(`{"queue":%q}`, queueName)}, nil
	}
}
