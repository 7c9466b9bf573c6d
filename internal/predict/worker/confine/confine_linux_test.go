package confine

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"testing"
	"time"
)

// Confinement is for good, so the test runs itself again in another process.
func TestWithoutLandlockNoFileCanBeOpened(t *testing.T) {
	const inChild = "CONFINE_TEST_CHILD"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = []string{inChild + "=1"}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, output)
		}
		return
	}
	if _, err := os.ReadFile("confine.go"); err != nil {
		t.Fatal(err)
	}
	if err := restrictCalls(false); err != nil {
		t.Skip(err)
	}
	if _, err := os.ReadFile("confine.go"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if _, err := time.LoadLocation("Europe/Lisbon"); err != nil {
		t.Error(err)
	}
}
