package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/signalbox-dev/signalbox/internal/predict/render"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
)

// tryEscape goes round every guard of Go's, as code that had taken a worker over would.
func tryEscape(ctx context.Context, _ render.Scope, request string) (_ string, err error) {
	verb, target, _ := strings.Cut(request, " ")
	pid, _ := strconv.Atoi(target)
	switch verb {
	case "read":
		_, err = os.ReadFile(target)
	case "list":
		_, err = os.ReadDir(target)
	case "write":
		err = os.WriteFile(target, nil, 0o600)
	case "chmod":
		err = os.Chmod(target, 0o600)
	case "connect":
		_, err = new(net.Dialer).DialContext(ctx, "tcp", target)
	case "exec":
		command := exec.CommandContext(ctx, target, "-test.list=^$")
		command.Stdin, command.Stdout, command.Stderr = os.Stderr, os.Stderr, os.Stderr
		err = command.Run()
	case "signal":
		err = unix.Kill(pid, 0)
	case "trace":
		err = unix.PtraceSeize(pid)
	case "zone":
		_, err = time.LoadLocation(target)
	}
	return fmt.Sprint(err), err
}

func TestAWorkerIsRefusedAllThatTheServerHolds(t *testing.T) {
	pool := newPool(t, worker.Options{})
	if gaps, err := pool.Unconfined(); err != nil {
		t.Fatal(err)
	} else if len(gaps) > 0 {
		t.Skipf("this kernel cannot confine workers: %v", gaps)
	}
	key, own := filepath.Join(t.TempDir(), "app.pem"), strconv.Itoa(os.Getpid())
	listener, listenErr := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	program, programErr := os.Executable()
	if err := errors.Join(os.WriteFile(key, []byte("key"), 0o600), listenErr, programErr); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	for _, attempt := range []string{
		"read " + key, "list " + filepath.Dir(key), "write " + key + ".new", "chmod " + key,
		"read /proc/" + own + "/environ", "read /proc/" + own + "/cmdline", "list /proc/" + own + "/fd",
		"connect " + listener.Addr().String(), "exec " + program, "signal " + own, "trace " + own,
	} {
		if _, err := escape.Run(t.Context(), pool, render.Scope{}, attempt); !isRefusal(err) {
			t.Errorf("in a worker, %q gave %v", attempt, err)
		}
		// A process cannot trace itself.
		if _, err := tryEscape(t.Context(), render.Scope{}, attempt); err != nil && attempt != "trace "+own {
			t.Errorf("%q proves nothing, since it fails unconfined too: %v", attempt, err)
		}
	}
}

func isRefusal(err error) bool {
	return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) || errors.Is(err, fs.ErrPermission)
}

func TestAWorkerKnowsTimeZonesAsAnAPIServerDoes(t *testing.T) {
	pool := newPool(t, worker.Options{})
	if _, err := escape.Run(t.Context(), pool, render.Scope{}, "zone Europe/Lisbon"); err != nil {
		t.Error(err)
	}
	if _, err := escape.Run(t.Context(), pool, render.Scope{}, "zone Mars/Olympus"); fmt.Sprint(err) != "unknown time zone Mars/Olympus" {
		t.Errorf("got %v", err)
	}
}

func TestEveryThreadOfABackgroundWorkerYields(t *testing.T) {
	pid, err := probe.Run(t.Context(), newPool(t, worker.Options{Background: true}), render.Scope{}, "pid")
	threads, _ := os.ReadDir("/proc/" + pid + "/task")
	if err != nil || len(threads) < 2 {
		t.Fatalf("got %d threads, %v", len(threads), err)
	}
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		// The kernel's answer is 20 less the niceness.
		if priority, err := unix.Getpriority(unix.PRIO_PROCESS, id); err != nil || 20-priority < 10 {
			t.Errorf("thread %d has niceness %d, %v", id, 20-priority, err)
		}
	}
}
