package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres returns the URL of an empty PostgreSQL schema that lasts as long as the test. It is on
// the server that SIGNALBOX_TEST_POSTGRES names, or else on one that this process's tests share.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("SIGNALBOX_TEST_POSTGRES")
	if server == "" {
		server = sharedPostgres(t).URL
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
		t.Fatalf("reach the tests' PostgreSQL: %v", err)
	}
	defer func() { _ = connection.Close(ctx) }()
	if _, err := connection.Exec(ctx, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

var shared struct {
	sync.Mutex
	server *PostgresServer
}

func sharedPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		shared.server = launchPostgres(t)
	}
	return shared.server
}

// PostgresServer is a server that a test may stop and start.
type PostgresServer struct {
	URL string

	t              testing.TB
	bin, dir, port string
	owner          *syscall.Credential
	// janitor removes the server when lifeline closes, which at the latest is when this process dies.
	janitor  *exec.Cmd
	lifeline io.Closer
}

// StartPostgres starts a server of this test's own on loopback, from the installed programs.
func StartPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	s := launchPostgres(t)
	t.Cleanup(func() { s.must(errors.Join(s.lifeline.Close(), s.janitor.Wait())) })
	return s
}

func launchPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	s := &PostgresServer{t: t}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb, err := filepath.EvalSymlinks(Tool(t, append([]string{"initdb"}, debian...)...))
	s.must(err)
	// Not t.TempDir, whose parent the server's user could not enter.
	s.dir, err = os.MkdirTemp("", "signalbox-postgres")
	s.must(err)
	address := FreeAddress(t)
	s.URL, s.bin = "postgres://postgres@"+address+"/postgres?sslmode=disable", filepath.Dir(initdb)
	_, s.port, _ = net.SplitHostPort(address)
	if os.Geteuid() == 0 {
		s.handToNobody()
	}
	const script = `read -r _; "$0" stop --mode=immediate --pgdata=data; rm -rf "$1"`
	s.janitor = s.command("/bin/sh", "-c", script, filepath.Join(s.bin, "pg_ctl"), s.dir)
	s.lifeline, err = s.janitor.StdinPipe()
	s.must(err)
	s.must(s.janitor.Start())
	s.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "data")
	s.Start()
	return s
}

// handToNobody finds the server an owner, since PostgreSQL refuses to run as root.
func (s *PostgresServer) handToNobody() {
	nobody, err := user.Lookup("nobody")
	s.must(err)
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	s.must(os.Chown(s.dir, uid, gid))
}

// Start returns once the server accepts connections.
func (s *PostgresServer) Start() {
	s.run("pg_ctl", "start", "--wait", "--timeout=120", "--pgdata=data", "--log=log",
		"-o", "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c max_connections=400 -c port="+s.port)
}

// Stop ends the server as a crash would, so that the next start has to recover.
func (s *PostgresServer) Stop() {
	s.run("pg_ctl", "stop", "--wait", "--mode=immediate", "--pgdata=data")
}

func (s *PostgresServer) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), program, args...)
	command.Dir = s.dir
	// In a group of its own, the janitor outlives a Ctrl-C.
	command.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	return command
}

func (s *PostgresServer) run(program string, args ...string) {
	s.t.Helper()
	if output, err := s.command(filepath.Join(s.bin, program), args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.must(fmt.Errorf("%s: %w\n%s%s", program, err, output, log))
	}
}

func (s *PostgresServer) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
