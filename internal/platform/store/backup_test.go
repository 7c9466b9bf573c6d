package store_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/platform/store/storetest"
)

// schema lists the tables that a backup has to hold, parents first, and their columns' types. It asks
// the database, not the code under test.
func schema(t *testing.T) (tables []string, types map[string][]string) {
	s := storetest.SQLite(t)
	tables = column[string](t, s, `
		SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'
		AND name NOT IN ('schema_migrations', 'replicas', 'leases', 'waiting_jobs', 'ticks') ORDER BY rowid`)
	types = map[string][]string{}
	for _, table := range tables {
		types[table] = column[string](t, s, `SELECT type || iif("notnull" OR pk, '', ' NULL') FROM pragma_table_info('`+table+`')`)
	}
	return tables, types
}

// fill gives every table more than a batch of rows, with awkward values of each column's type.
func fill(t *testing.T, s *store.Store) {
	tables, types := schema(t)
	must(t, s.Write(t.Context(), func(tx *store.Tx) error {
		for _, table := range tables {
			if len(column[int](t, tx, `SELECT 1 FROM `+table)) > 0 {
				continue
			}
			for row := range 40 {
				var places []string
				var values []any
				for _, columnType := range types[table] {
					values = append(values, sample(t, columnType, row))
					places = append(places, "$"+strconv.Itoa(len(values)))
				}
				exec(t, tx, `INSERT INTO `+table+` VALUES (`+strings.Join(places, ", ")+`)`, values...)
			}
		}
		return nil
	}))
}

func sample(t *testing.T, columnType string, row int) any {
	columnType, nullable := strings.CutSuffix(columnType, " NULL")
	switch {
	case nullable && row == 1:
		return nil
	case columnType == "BIGINT" || columnType == "INTEGER":
		return int64(1)<<60 + int64(row)
	case columnType == "TEXT":
		return strings.Repeat("é'\"\n", row)
	case columnType == "BLOB":
		return bytes.Repeat([]byte{0, 255}, row)
	case columnType == "BOOLEAN":
		return row%2 == 0
	}
	t.Fatalf("a backup cannot carry a %s between the databases", columnType)
	return nil
}

func dump(t *testing.T, s *store.Store) []string {
	var lines []string
	tables, types := schema(t)
	for _, table := range tables {
		rows, err := store.All(t.Context(), s, func(row store.Scanner) (string, error) {
			values := make([]any, len(types[table]))
			for i := range values {
				values[i] = new(*string)
			}
			err, line := row.Scan(values...), table
			for _, value := range values {
				if text := *value.(**string); text != nil {
					line += fmt.Sprintf(" %q", strings.NewReplacer("true", "1", "false", "0").Replace(*text))
				}
				line += ","
			}
			return line, err
		}, `SELECT * FROM `+table)
		must(t, err)
		lines = append(lines, rows...)
	}
	slices.Sort(lines)
	return lines
}

func backUp(t testing.TB, options store.Options) []byte {
	options.Inspect = true
	var backup bytes.Buffer
	_, err := storetest.Open(t, options).Backup(t.Context(), &backup)
	must(t, err)
	return backup.Bytes()
}

func TestEveryRowSurvivesARestoreIntoEitherDatabase(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, source store.Options) {
		s := storetest.Open(t, source)
		fill(t, s)
		backup, want := backUp(t, source), dump(t, s)
		storetest.EachDatabase(t, func(t *testing.T, target store.Options) {
			contents, err := store.Restore(t.Context(), target, bytes.NewReader(backup))
			must(t, err)
			if diff := cmp.Diff(want, dump(t, storetest.Open(t, target))); diff != "" || contents.Rows != len(want) {
				t.Errorf("restored %d of %d rows: %s", contents.Rows, len(want), diff)
			}
		})
	})
}

func TestNewRowsAreNumberedAfterRestoredOnes(t *testing.T) {
	t.Parallel()
	source, target := store.Options{DataDir: t.TempDir()}, store.Options{URL: testenv.Postgres(t)}
	fill(t, storetest.Open(t, source))
	_, err := store.Restore(t.Context(), target, bytes.NewReader(backUp(t, source)))
	must(t, err)
	next := column[int64](t, storetest.Open(t, target), `SELECT nextval(sequencename::TEXT) FROM pg_sequences WHERE schemaname = current_schema()`)
	if len(next) == 0 || slices.Min(next) != 1<<60+40 {
		t.Errorf("next numbers = %v", next)
	}
}

func TestARestoreIsWholeOrNothingAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	source := store.Options{DataDir: t.TempDir()}
	fill(t, storetest.Open(t, source))
	backup := backUp(t, source)
	flipped := slices.Clone(backup)
	flipped[len(flipped)-6] ^= 1
	storetest.EachDatabase(t, func(t *testing.T, target store.Options) {
		restore := func(backup []byte) error {
			_, err := store.Restore(t.Context(), target, bytes.NewReader(backup))
			return err
		}
		wantError(t, restore([]byte("kind: Project")), "not a backup")
		wantError(t, restore(backup[:len(backup)-30]), "cut short or damaged")
		wantError(t, restore(flipped), "cut short or damaged")
		must(t, restore(backup))
		wantError(t, restore(backup), "already used this database")
	})
}

func TestAnOlderBackupIsBroughtUpToDate(t *testing.T) {
	t.Parallel()
	source := store.Options{DataDir: t.TempDir()}
	s := storetest.Open(t, source)
	want := column[int](t, s, `SELECT version FROM schema_migrations ORDER BY 1`)
	exec(t, s, `DELETE FROM schema_migrations WHERE version > 1`)
	storetest.EachDatabase(t, func(t *testing.T, target store.Options) {
		_, err := store.Restore(t.Context(), target, bytes.NewReader(backUp(t, source)))
		must(t, err)
		if got := column[int](t, storetest.Open(t, target), `SELECT version FROM schema_migrations ORDER BY 1`); !slices.Equal(got, want) {
			t.Errorf("migrations = %v, want %v", got, want)
		}
	})
}

func FuzzRestore(f *testing.F) {
	source := store.Options{DataDir: f.TempDir()}
	exec(f, storetest.Open(f, source), `INSERT INTO restored_jobs VALUES (1, 'kind', '{}', 0)`)
	backup := backUp(f, source)
	for _, seed := range [][]byte{backup, backup[:len(backup)/2], backup[:len(backup)-1], nil} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		target := store.Options{DataDir: t.TempDir()}
		if _, err := store.Restore(t.Context(), target, bytes.NewReader(input)); err != nil {
			// A refusal leaves the target fit for another try.
			_, err := store.Restore(t.Context(), target, bytes.NewReader(backup))
			must(t, err)
		}
	})
}
