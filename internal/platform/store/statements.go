package store

import (
	"context"
	"database/sql"
	"regexp"
	"sync"
)

// maxStatements bounds the cache, since some statements are put together for one use.
const maxStatements = 1024

// statements keeps the writing connection's SQLite statements compiled; compiling takes longer
// than running most of them. PostgreSQL's driver does this itself.
type statements struct {
	mu       sync.Mutex
	compiled map[string]*sql.Stmt
}

// statement returns the compiled form of a query, or nil. The transaction holds the only
// connection, so a new query is compiled once it has ended. A compiled one is run to its end,
// which spares a goroutine to interrupt it; an ended context still undoes the transaction.
func (tx *Tx) statement(ctx context.Context, query string) *sql.Stmt {
	if tx.dialect != SQLite || tx.statements == nil {
		return nil
	}
	statement, seen := tx.bound[query]
	if !seen {
		if statement = tx.statements.find(query); statement != nil {
			statement = tx.sql.StmtContext(ctx, statement)
		}
		tx.bound[query] = statement
	}
	return statement
}

func (c *statements) find(query string) *sql.Stmt {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.compiled[query]
}

// learn compiles the queries that a transaction found no statement for. One that fails stays uncompiled.
func (c *statements) learn(ctx context.Context, pool *sql.DB, used map[string]*sql.Stmt) {
	for query, bound := range used {
		if bound != nil || !c.claim(query) {
			continue
		}
		statement, _ := pool.PrepareContext(context.WithoutCancel(ctx), query)
		c.mu.Lock()
		c.compiled[query] = statement
		c.mu.Unlock()
	}
}

func (c *statements) claim(query string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, claimed := c.compiled[query]; claimed || len(c.compiled) >= maxStatements {
		return false
	}
	if c.compiled == nil {
		c.compiled = map[string]*sql.Stmt{}
	}
	c.compiled[query] = nil
	return true
}

// lastStatement keeps one statement compiled within a transaction that repeats it. Its placeholders
// must come in order.
type lastStatement struct {
	tx       *Tx
	query    string
	compiled *sql.Stmt
}

func (l *lastStatement) exec(ctx context.Context, query string, args []any) (err error) {
	if l.tx.dialect != SQLite {
		_, err = l.tx.Exec(ctx, query, args...)
		return err
	}
	if query != l.query {
		if l.compiled != nil {
			_ = l.compiled.Close() // The end of the transaction closes the last.
		}
		// SQLite finds each numbered placeholder by searching them all.
		unnumbered := regexp.MustCompile(`\$\d+`).ReplaceAllString(query, "?")
		if l.compiled, err = l.tx.sql.PrepareContext(ctx, unnumbered); err != nil {
			return err
		}
		l.query = query
	}
	_, err = l.compiled.ExecContext(ctx, args...)
	return err
}
