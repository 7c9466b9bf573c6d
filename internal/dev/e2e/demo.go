package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/signalbox-dev/signalbox/internal/dev/testenv"
)

// StartDemo runs `signalbox demo --serve` until the test ends, and returns when its story is told.
// The server's Log is what the demo has printed, and its DataDir the demo's temporary directory.
func StartDemo(t testing.TB) *Server {
	t.Helper()
	address := testenv.FreeAddress(t)
	s := &Server{t: t, URL: "http://" + address, DataDir: t.TempDir(), logFile: filepath.Join(t.TempDir(), "log")}
	s.args, s.env = []string{"demo", "--serve", "--listen", address}, []string{"TMPDIR=" + s.DataDir}
	t.Cleanup(s.Kill)
	s.Restart()
	testenv.Eventually(t, "the demo to invite visitors", func() bool {
		select {
		case <-s.exited:
			t.Fatalf("the demo ended:\n%s", s.Log())
		default:
		}
		return strings.Contains(s.Log(), "Press Ctrl-C")
	})
	return s
}
