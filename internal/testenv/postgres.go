package testenv

import (
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres returns the URL of an empty PostgreSQL schema that lasts as long as the test. It is on
// the server that SIGNALBOX_TEST_POSTGRES names, or else on one started for this test.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("SIGNALBOX_TEST_POSTGRES")
	if server == "" {
		return StartPostgres(t).URL
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal("SIGNALBOX_TEST_POSTGRES is not a URL")
	}
	// A schema isolates as well as a database does, and costs a hundredth as much to make.
	schema := "test_" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { execute(t, server, "DROP SCHEMA "+schema+" CASCADE") })
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.Background()
	connection, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatalf("SIGNALBOX_TEST_POSTGRES: %v", err)
	}
	defer func() { _ = connection.Close(ctx) }()
	if _, err := connection.Exec(ctx, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

// PostgresServer is a server of one test's own, which the test may stop and start.
type PostgresServer struct {
	URL string

	t              testing.TB
	bin, dir, port string
	owner          *syscall.Credential
	running        bool
}

// StartPostgres starts a server on loopback from the installed programs, until the test ends.
func StartPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb, err := filepath.EvalSymlinks(Tool(t, append([]string{"initdb"}, debian...)...))
	if err != nil {
		t.Fatal(err)
	}
	// Not t.TempDir, whose parent the server's user could not enter.
	dir, err := os.MkdirTemp("", "signalbox-postgres")
	if err != nil {
		t.Fatal(err)
	}
	address := FreeAddress(t)
	s := &PostgresServer{URL: "postgres://postgres@" + address + "/postgres?sslmode=disable", t: t, bin: filepath.Dir(initdb), dir: dir}
	_, s.port, _ = net.SplitHostPort(address)
	t.Cleanup(func() {
		s.Stop()
		_ = os.RemoveAll(dir)
	})
	if os.Geteuid() == 0 {
		s.handToNobody()
	}
	s.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "data")
	s.Start()
	return s
}

// handToNobody finds the server an owner, since PostgreSQL refuses to run as root.
func (s *PostgresServer) handToNobody() {
	nobody, err := user.Lookup("nobody")
	if err != nil {
		s.t.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	if err := os.Chown(s.dir, uid, gid); err != nil {
		s.t.Fatal(err)
	}
}

// Start returns once the server accepts connections.
func (s *PostgresServer) Start() {
	s.running = true
	s.run("pg_ctl", "start", "--wait", "--timeout=120", "--pgdata=data", "--log=log",
		"-o", "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c port="+s.port)
}

// Stop ends the server as a crash would, so that the next start has to recover.
func (s *PostgresServer) Stop() {
	if s.running {
		s.running = false
		s.run("pg_ctl", "stop", "--wait", "--mode=immediate", "--pgdata=data")
	}
}

func (s *PostgresServer) run(program string, args ...string) {
	s.t.Helper()
	command := exec.CommandContext(context.Background(), filepath.Join(s.bin, program), args...)
	command.Dir = s.dir
	command.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	if output, err := command.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.t.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
}
