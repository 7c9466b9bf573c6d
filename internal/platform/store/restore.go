package store

import (
	"compress/gzip"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Restore fills a database that signalbox has never used from a backup, wholly or not at all. The
// database gets the backup's schema, which the next [Open] brings up to date.
func Restore(ctx context.Context, options Options, from io.Reader) (contents Contents, err error) {
	zipped, err := gzip.NewReader(from)
	if err != nil {
		return Contents{}, errNotABackup
	}
	decoder := gob.NewDecoder(zipped)
	if err := decoder.Decode(&contents); err != nil {
		return Contents{}, errNotABackup
	}
	s := &Store{}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.connect(ctx, options); err != nil {
		return Contents{}, err
	}
	err = s.writeOnce(ctx, func(tx *Tx) error {
		tables, err := createSchemaOf(ctx, tx, contents)
		if err != nil {
			return err
		}
		if contents.Rows, err = restoreRows(ctx, tx, decoder, tables); err != nil {
			return err
		}
		// gzip compares its checksum only at the end.
		if _, err := io.Copy(io.Discard, zipped); err != nil {
			return damaged(err)
		}
		return advanceSerials(ctx, tx, tables)
	})
	return contents, err
}

var errNotABackup = errors.New("this is not a backup; name a file that `signalbox backup` wrote")

func damaged(cause error) error {
	return fmt.Errorf("the backup is cut short or damaged (%w); nothing was restored, so try another copy", cause)
}

// createSchemaOf returns the tables that a backup may fill, empty.
func createSchemaOf(ctx context.Context, tx *Tx, contents Contents) ([]string, error) {
	if err := tx.Lock(ctx, schemaLock); err != nil {
		return nil, err
	}
	if used, err := hasTable(ctx, tx, "schema_migrations"); err != nil {
		return nil, err
	} else if used {
		return nil, errors.New("signalbox has already used this database, and a restore overwrites nothing; " +
			"name a new --data-dir or an empty --database")
	}
	known, err := migrations(tx.dialect)
	if err != nil {
		return nil, err
	}
	wanted := slices.DeleteFunc(known, func(m migration) bool { return !slices.Contains(contents.Migrations, m.version) })
	if contents.Format != backupFormat || len(wanted) != len(contents.Migrations) {
		return nil, errors.New("the backup is from a newer signalbox; restore it with that one")
	}
	if err := errors.Join(createVersionTable(ctx, tx), applyMigrations(ctx, tx, wanted)); err != nil {
		return nil, err
	}
	tables := lastingTables(wanted)
	for _, table := range slices.Backward(tables) {
		// The backup has its own version of any row that a migration made.
		var seeded bool
		err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM `+table+`)`).Scan(&seeded)
		if seeded {
			_, err = tx.Exec(ctx, `DELETE FROM `+table)
		}
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}

func restoreRows(ctx context.Context, tx *Tx, decoder *gob.Decoder, tables []string) (int, error) {
	types := map[string]map[string]string{}
	for _, table := range tables {
		var err error
		if types[table], err = typesOf(ctx, tx, table); err != nil {
			return 0, err
		}
	}
	inserts := lastStatement{tx: tx}
	for count := 0; ; {
		var b batch
		if err := decoder.Decode(&b); err != nil {
			return 0, damaged(err)
		}
		if b.Table == "" {
			return count, nil
		}
		statement, args, err := b.insert(types[b.Table])
		if err != nil {
			return 0, damaged(err)
		}
		if err := inserts.exec(ctx, statement, args); err != nil {
			return 0, fmt.Errorf("restore %s: %w; nothing was restored", b.Table, err)
		}
		count += len(b.Rows)
	}
}

// typesOf maps a table's columns to the database's names for their types.
func typesOf(ctx context.Context, tx *Tx, table string) (map[string]string, error) {
	rows, err := tx.Query(ctx, `SELECT * FROM `+table+` LIMIT 0`)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	types := map[string]string{}
	for _, column := range columns {
		types[column.Name()] = column.DatabaseTypeName()
	}
	return types, errors.Join(err, rows.Err())
}

// insert returns the statement that stores the batch. Only names that the schema has get into it.
func (b batch) insert(types map[string]string) (statement string, args []any, err error) {
	unknown := func(column string) bool { _, known := types[column]; return !known }
	if len(b.Columns) == 0 || len(b.Rows) == 0 || slices.ContainsFunc(b.Columns, unknown) {
		return "", nil, fmt.Errorf("rows of %q do not fit the schema", b.Table)
	}
	for _, row := range b.Rows {
		if len(row) != len(b.Columns) {
			return "", nil, fmt.Errorf("a row of %q has the wrong length", b.Table)
		}
		for i, value := range row {
			row[i] = convert(value, types[b.Columns[i]])
		}
	}
	values, args := valuesOf(b.Rows)
	return `INSERT INTO ` + b.Table + ` ("` + strings.Join(b.Columns, `", "`) + `")` + values, args, nil
}

// convert makes up for SQLite's loose types, which PostgreSQL would refuse.
func convert(value any, columnType string) any {
	switch value := value.(type) {
	case int64:
		if columnType == "BOOL" {
			return value != 0
		}
	case string:
		if columnType == "BYTEA" {
			return []byte(value)
		}
	case []byte:
		if value == nil {
			// Empty, which a driver would otherwise store as NULL.
			return []byte{}
		}
	}
	return value
}

// advanceSerials moves PostgreSQL's counters past the restored rows, as SQLite does by itself.
func advanceSerials(ctx context.Context, tx *Tx, tables []string) error {
	if tx.dialect == SQLite {
		return nil
	}
	statements, err := All(ctx, tx, Column[string], `
		SELECT format('SELECT setval(%L, max(%I)) FROM %I',
			pg_get_serial_sequence(table_name, column_name), column_name, table_name)
		FROM information_schema.columns
		WHERE table_schema = current_schema() AND is_identity = 'YES' AND table_name = ANY ($1)`, tables)
	for _, statement := range statements {
		if _, err := tx.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return err
}
