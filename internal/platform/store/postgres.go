package store

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// postgresConnections lets eight replicas fit PostgreSQL's default of 100.
	postgresConnections = 10
	connectTimeout      = 5 * time.Second
)

func (s *Store) openPostgres(ctx context.Context, options Options) error {
	s.dialect = PostgreSQL
	pool, err := s.connectPostgres(ctx, options.URL, postgresConnections)
	s.writer, s.reader = pool, pool
	return err
}

func (s *Store) connectPostgres(ctx context.Context, address string, connections int) (*sql.DB, error) {
	settings, err := pgx.ParseConfig(address)
	if err != nil || !strings.HasPrefix(address, "postgres") {
		// The parser's own message may quote the password.
		return nil, errors.New("--database is not a valid PostgreSQL address; " +
			"write postgres://USER:PASSWORD@HOST:5432/NAME, percent-encoding the password, or use --data-dir for SQLite")
	}
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = connectTimeout
	}
	if settings.RuntimeParams["application_name"] == "" {
		settings.RuntimeParams["application_name"] = "signalbox"
	}
	pool := stdlib.OpenDB(*settings, stdlib.OptionShouldPing(inDoubt))
	s.closers = append(s.closers, pool.Close)
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	pool.SetConnMaxIdleTime(5 * time.Minute)
	if err := pool.PingContext(ctx); err != nil {
		return nil, fmt.Errorf("%w; check --database and that PostgreSQL is running", err)
	}
	return pool, nil
}

// inDoubt reports whether a pooled connection must prove itself before it is used. Otherwise each one
// that a restart of the database has broken would fail a request, long after the database is back.
func inDoubt(_ context.Context, pooled stdlib.ShouldPingParams) bool {
	return pooled.IdleDuration > time.Second || !silent(pooled.Conn.PgConn().Conn())
}

// silent reports whether the server has neither written to an idle connection nor closed it.
// Unlike a ping, looking costs no round trip.
func silent(connection net.Conn) (quiet bool) {
	if secured, ok := connection.(*tls.Conn); ok {
		connection = secured.NetConn()
	}
	socket, ok := connection.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	return err == nil && raw.Control(func(descriptor uintptr) {
		_, _, err := syscall.Recvfrom(int(descriptor), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		quiet = errors.Is(err, syscall.EAGAIN)
	}) == nil && quiet
}

// lostDeadlock reports whether PostgreSQL undid a transaction to let another one through.
func lostDeadlock(err error) bool {
	var refusal *pgconn.PgError
	return errors.As(err, &refusal) && (refusal.Code == "40P01" || refusal.Code == "40001")
}
