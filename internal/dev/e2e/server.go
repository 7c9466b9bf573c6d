package e2e

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
	"github.com/signalbox-dev/signalbox/internal/sim/githubtest"
)

// The secrets of every server that Start starts.
const (
	AdminToken    = "e2e-administrator-token-0123456789abcdef"
	WebhookSecret = "e2e-webhook-secret"
)

// logTail is how much of a server's log a failed test shows.
const logTail = 8 << 10

// Options say how to start a server. The zero value is an API alone, on a fresh SQLite database.
type Options struct {
	// GitHub makes the server its App. Its webhooks go to the server that was started last.
	GitHub *githubtest.Server
	// Database is a PostgreSQL URL, which several servers can share.
	Database string
	// Config is the content of a configuration file.
	Config    string
	Args, Env []string
}

// Server is `signalbox serve`, on a loopback port that it keeps across restarts.
type Server struct {
	// URL is its public URL too, and HookURL is where it takes webhooks.
	URL, HookURL, DataDir string

	t         testing.TB
	args, env []string
	logFile   string
	process   *exec.Cmd
	exited    chan struct{}
}

// Start runs a server until the test ends, and returns when it is ready.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	dir, address := t.TempDir(), testenv.FreeAddress(t)
	s := &Server{t: t, URL: "http://" + address, DataDir: filepath.Join(dir, "data"), logFile: filepath.Join(dir, "log")}
	s.HookURL = s.URL + "/api/github/hook"
	s.args = []string{"serve", "--listen", address, "--public-url", s.URL, "--data-dir=" + s.DataDir}
	if options.Database != "" {
		s.args[len(s.args)-1] = "--database=" + options.Database
	}
	// A killed server cannot remove its temporary files.
	s.env = []string{"SIGNALBOX_ADMIN_TOKEN=" + AdminToken, "TMPDIR=" + dir}
	if options.Config != "" {
		s.args = append(s.args, "--config", writeFile(t, dir, "signalbox.yaml", []byte(options.Config)))
	}
	if hub := options.GitHub; hub != nil {
		s.args = append(s.args, "--github-url", hub.URL, "--github-app-id", strconv.Itoa(githubtest.AppID),
			"--github-private-key-file", writeFile(t, dir, "app.pem", hub.PrivateKey()))
		s.env = append(s.env, "SIGNALBOX_GITHUB_WEBHOOK_SECRET="+WebhookSecret)
	}
	s.args, s.env = slices.Concat(s.args, options.Args), slices.Concat(s.env, options.Env)
	t.Cleanup(func() {
		s.Kill()
		if log := s.Log(); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", s.URL, log[max(0, len(log)-logTail):])
		}
	})
	s.Restart()
	if options.GitHub != nil {
		options.GitHub.SetWebhook(s.HookURL, WebhookSecret)
	}
	return s
}

func writeFile(t testing.TB, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Restart starts a server that has been stopped or killed, and returns when it is ready.
func (s *Server) Restart() {
	s.t.Helper()
	log, err := os.OpenFile(s.logFile, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
	process, exited := exec.CommandContext(context.Background(), testenv.Binary(s.t), s.args...), make(chan struct{})
	process.Env, process.Stdout, process.Stderr = environment(s.env), log, log
	if err := errors.Join(process.Start(), log.Close()); err != nil {
		s.t.Fatal(err)
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // Stop reads the exit code.
		close(exited)
	}()
	testenv.Eventually(s.t, "the server to be ready", func() bool {
		select {
		case <-exited:
			s.t.Fatalf("the server ended with %s", process.ProcessState)
		default:
		}
		status, _ := s.Get("/readyz")
		return status == http.StatusOK
	})
}

// Kill ends the server as kill -9 does.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill() // It may have ended.
		<-s.exited
	}
}

// Stop ends the server with SIGTERM, and returns its exit code.
func (s *Server) Stop() int {
	s.t.Helper()
	if err := s.process.Process.Signal(syscall.SIGTERM); err != nil {
		s.t.Fatal(err)
	}
	select {
	case <-s.exited:
	case <-time.After(testenv.Patience):
		s.t.Fatal("the server does not stop")
	}
	return s.process.ProcessState.ExitCode()
}

// PID is the process's id.
func (s *Server) PID() int { return s.process.Process.Pid }

// Log returns all that the server has written.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logFile) // There is none before the first start.
	return string(log)
}

// Get fetches a path as the administrator. Without an answer, the status is 0 and the body says why.
func (s *Server) Get(path string) (status int, body string) {
	return s.Do(http.MethodGet, path, AdminToken, "")
}

// Do is Get for any method, body and bearer token; with an empty token it sends none.
func (s *Server) Do(method, path, token, content string) (status int, body string) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(content))
	if err != nil {
		return 0, err.Error()
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{Timeout: testenv.Patience}).Do(request)
	if err != nil {
		return 0, err.Error()
	}
	reply, err := io.ReadAll(response.Body)
	if err = cmp.Or(err, response.Body.Close()); err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(reply)
}

// Client runs commands against the server, with a token and some input.
func (s *Server) Client(token, stdin string) Command {
	return Command{Stdin: stdin, Env: []string{"SIGNALBOX_SERVER=" + s.URL, "SIGNALBOX_TOKEN=" + token}}
}
