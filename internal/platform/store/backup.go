package store

import (
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"
)

// A backup is a gzipped stream of gob values: a [Contents], then batches, then a batch with no
// table. It holds rows rather than pages, so either database can read what the other wrote.
const (
	backupFormat = "signalbox-backup/1"
	// A batch is restored by one statement, and SQLite's driver is slow to bind many arguments.
	batchRows  = 32
	batchBytes = 1 << 20
	// restoredJobs carries unfinished jobs, whose own table differs between the databases.
	restoredJobs = "restored_jobs"
)

// Contents describes a backup.
type Contents struct {
	Format string
	Taken  time.Time
	// Migrations are the versions that the database had.
	Migrations []int
	// Rows is known once the whole backup has been written or read.
	Rows int
}

type batch struct {
	Table   string
	Columns []string
	Rows    [][]any
}

// Backup writes the whole state as it was at one moment, without holding up a running server.
func (s *Store) Backup(ctx context.Context, to io.Writer) (Contents, error) {
	begun, err := s.reader.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return Contents{}, err
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{sql: begun, dialect: s.dialect}
	applied, _, err := sortMigrations(ctx, tx)
	if err != nil {
		return Contents{}, err
	}
	contents := Contents{Format: backupFormat, Taken: time.Now().UTC()}
	for _, m := range applied {
		contents.Migrations = append(contents.Migrations, m.version)
	}
	zipped := gzip.NewWriter(to)
	encoder := gob.NewEncoder(zipped)
	if err := encoder.Encode(contents); err != nil {
		return Contents{}, err
	}
	for _, table := range lastingTables(applied) {
		err := readBatches(ctx, tx, table, func(b batch) error {
			contents.Rows += len(b.Rows)
			return encoder.Encode(b)
		})
		if err != nil {
			return Contents{}, fmt.Errorf("back up %s: %w", table, err)
		}
	}
	return contents, errors.Join(encoder.Encode(batch{}), zipped.Close())
}

// lastingTables lists the tables whose rows outlive a process, each after those that it refers to.
func lastingTables(applied []migration) []string {
	creation := regexp.MustCompile(`(?m)^\s*CREATE TABLE (\w+)`)
	var tables []string
	for _, m := range applied {
		for _, match := range creation.FindAllStringSubmatch(m.text, -1) {
			if !slices.Contains([]string{"replicas", "leases", "waiting_jobs", "ticks"}, match[1]) {
				tables = append(tables, match[1])
			}
		}
	}
	return tables
}

func selectAll(ctx context.Context, tx *Tx, table string) (string, error) {
	query := `SELECT * FROM ` + table
	if table != restoredJobs {
		return query, nil
	}
	if started, err := hasTable(ctx, tx, "river_job"); !started {
		return query, err
	}
	columns := `args::TEXT, (extract(epoch FROM scheduled_at) * 1000000)::BIGINT`
	if tx.dialect == SQLite {
		columns = `json(args), CAST(unixepoch(scheduled_at, 'subsec') * 1000000 AS INTEGER)`
	}
	return query + ` UNION ALL SELECT id, queue, ` + columns + ` FROM river_job WHERE finalized_at IS NULL`, nil
}

func readBatches(ctx context.Context, tx *Tx, table string, emit func(batch) error) error {
	query, err := selectAll(ctx, tx, table)
	if err != nil {
		return err
	}
	rows, err := tx.Query(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	b, size := batch{Table: table}, 0
	if b.Columns, err = rows.Columns(); err != nil {
		return err
	}
	for rows.Next() {
		row, bytes, err := scanAny(rows, len(b.Columns))
		if err != nil {
			return err
		}
		if b.Rows, size = append(b.Rows, row), size+bytes; len(b.Rows) == batchRows || size >= batchBytes {
			if err := emit(b); err != nil {
				return err
			}
			b.Rows, size = nil, 0
		}
	}
	if err := rows.Err(); err != nil || len(b.Rows) == 0 {
		return err
	}
	return emit(b)
}

// scanAny returns a row's values and roughly their size.
func scanAny(from Scanner, columns int) (row []any, size int, err error) {
	row = make([]any, columns)
	destinations := make([]any, columns)
	for i := range row {
		destinations[i] = &row[i]
	}
	err = from.Scan(destinations...)
	for _, value := range row {
		switch value := value.(type) {
		case string:
			size += len(value)
		case []byte:
			size += len(value)
		}
	}
	return row, size, err
}
